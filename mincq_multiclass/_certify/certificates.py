"""Certificates, and the sentences that they print as."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context

from .._messages import joined

_RISKS = {
    "zero-one": "error rate",
    "balanced": "balanced error rate",
    "hamming": "Hamming risk",
    "subset": "subset risk",
    "disagreement": "rate of disagreement with the full vote",
}


@dataclass(frozen=True, repr=False)
class Certificate:
    """A guarantee about unseen rows. It prints as one sentence.

    Attributes
    ----------
    risk_bound : float
        With probability at least 1 − `delta` over the rows given, the true risk is at most this.
        With `max_risk` it is the risk among the rows above `threshold`, or 1 if none is certified.
        It is then `max_risk` itself, and can be less only where no row is left out.
        With `loss="cost"` it is the mean cost of a row, in the costs' own units.
    empirical_risk : float
        The same risk on the rows given; NaN if no row is above `threshold`.
    method : str
        The method used. A cascade that cannot disagree has "exact".
    delta : float
        The probability allowed for the guarantee to fail.
    n_samples : int
        The number of rows given.
    loss : str
        Which risk: "zero-one", "balanced" or "cost" (multiclass), "hamming" or "subset"
        (multi-label), or "disagreement" with the full vote (a cascade).
    max_risk : float or None
        The error rate that was asked for, if one was.
    threshold : float or None
        With `max_risk`, the guarantee is for the rows on which `predict_confidence` is above
        this. It is infinite if no threshold could be certified.
    coverage : float or None
        With `max_risk`, the share of the rows given that lie above `threshold`.
    class_bounds : dict or None
        With `loss="balanced"`, a bound on each class's error rate, by label. They hold together,
        and `risk_bound` is their mean.
    doubt : str or None
        The sign of seen rows that `assume_fresh` overruled. The guarantee holds only if the rows
        were fresh all the same.
    """

    risk_bound: float
    empirical_risk: float
    method: str
    delta: float
    n_samples: int
    loss: str
    max_risk: float | None = None
    threshold: float | None = None
    coverage: float | None = None
    class_bounds: dict[Hashable, float] | None = field(default=None, hash=False)
    doubt: str | None = None

    def __repr__(self) -> str:
        if self.method == "exact":
            return "The cascade predicts as the full vote does on every row (exact)."
        advice = "" if self.method == "holdout" else '; "holdout" is tighter on fresh rows'
        source = f"{self.method} bound, from {_rows(self.n_samples)}{advice}"
        return f"{self._claim()} ({source}){_doubt_clause(self.doubt)}."

    def _claim(self) -> str:
        confidence = _confidence(self.delta)
        if self.threshold == math.inf:
            asked = f"an error rate of {100 * (self.max_risk or 0):g}%"
            return (
                f"No threshold can be certified for {asked}"
                f" with {confidence}, as even the surest rows are too few or too often wrong"
            )
        if self.loss == "cost":
            cost = _digits_up(self.risk_bound)
            return f"With {confidence}, the true mean cost of a row is at most {cost}"
        percent = _percent_up(self.risk_bound)
        claim = f"With {confidence}, the true {_RISKS[self.loss]} is at most {percent}"
        if self.class_bounds:
            label, bound = max(self.class_bounds.items(), key=lambda item: item[1])
            classes = list(self.class_bounds)
            listed = _listed(classes)
            return (
                f"{claim} over the {len(classes)} classes {listed} alone, and that of the worst"
                f" class, {label!r}, at most {_percent_up(bound)}"
            )
        if self.threshold == -math.inf:
            return f"{claim} with no row left out"
        if self.threshold is not None:
            return (
                f"{claim} where the probability of the predicted class is above"
                f" {self.threshold!r}, as it is for {self.coverage:.1%} of the rows"
            )
        return claim


@dataclass(frozen=True, repr=False)
class FlagCertificate:
    """Promises of a `CertifiedThresholdClassifier`. It prints as one sentence."""

    min_recall: dict[Hashable, float] = field(hash=False)  # by label
    min_precision: dict[Hashable, float] = field(hash=False)
    delta: float
    n_samples: int
    doubt: str | None
    multilabel: bool
    never_sure: tuple[Hashable, ...]  # the labels whose precision no threshold reaches

    def __repr__(self) -> str:
        # With several classes named, `predict` can give only one of a row's flags.
        for_predict = self.multilabel or len(self.min_recall | self.min_precision) == 1
        method = "predict" if for_predict else "predict_set"
        claims = []
        for recall, labels in _by_target(self.min_recall, left_out=()):
            claims.append(f"{method} finds at least {100 * recall:.10g}% of the rows of {labels}")
        for precision, labels in _by_target(self.min_precision, left_out=self.never_sure):
            flags = f"flags for {labels} that need no review"
            if not for_predict:
                flags = f"rows above the precision threshold of {labels}"
            claims.append(f"at least {100 * precision:.10g}% of the {flags} are right")
        if self.never_sure:
            claims.append(f"no flag for {_listed(self.never_sure)} reaches the precision asked for")
        promise = f"With {_confidence(self.delta)}, {', and '.join(claims)}"
        return f"{promise} (from {_rows(self.n_samples)}){_doubt_clause(self.doubt)}."


def _by_target(
    targets: dict[Hashable, float], left_out: Sequence[Hashable]
) -> list[tuple[float, str]]:
    """Pair each target with the labels that have it, in words."""
    groups: dict[float, list[Hashable]] = {}
    for label, target in targets.items():
        if label not in left_out:
            groups.setdefault(target, []).append(label)
    return [
        (target, f"each of {_listed(labels)}" if len(labels) > 1 else _listed(labels))
        for target, labels in groups.items()
    ]


def _listed(labels: Sequence[Hashable]) -> str:
    return joined(map(repr, labels))


def _rows(n_samples: int) -> str:
    return "1 row" if n_samples == 1 else f"{n_samples:,} rows"


def _doubt_clause(doubt: str | None) -> str:
    return f", but this is doubtful: {doubt}" if doubt else ""


def _confidence(delta: float) -> str:
    """Write the confidence 1 − δ, rounded down so that the sentence stays true."""
    level = min(math.floor(round((1 - delta) * 1e10, 3)) / 1e8, 100 - 1e-8)
    return f"{level:.10g}% confidence"


def _percent_up(bound: float) -> str:
    """Write a bound as a percentage, rounded up so that the sentence stays true."""
    return f"{math.ceil(bound * 1e4) / 100:g}%"


def _digits_up(bound: float) -> str:
    """Write a bound with six significant digits, rounded up."""
    rounded = Context(prec=6, rounding=ROUND_CEILING).create_decimal(str(bound))
    return f"{float(rounded):,.15g}"
