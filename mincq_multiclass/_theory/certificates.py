"""The result of `certify`, and the sentence that it prints as."""

import math
from dataclasses import dataclass, field
from typing import Any

_RISKS = {
    "zero-one": "error rate",
    "balanced": "balanced error rate",
    "hamming": "Hamming risk",
    "subset": "subset risk",
}


@dataclass(frozen=True, repr=False)
class Certificate:
    """A guarantee about unseen rows. It prints as one sentence.

    Attributes
    ----------
    risk_bound : float
        With probability at least 1 − `delta` over the rows given, the true risk is at most this.
        With `max_risk` it is the risk among the rows above `threshold`, or 1 if none is certified.
    empirical_risk : float
        The same risk on the rows given; NaN if no row is above `threshold`.
    method : str
        The method used; never "auto".
    delta : float
        The probability allowed for the guarantee to fail.
    n_samples : int
        The number of rows given.
    loss : str
        Which risk: "zero-one" or "balanced" (multiclass), "hamming" or "subset" (multi-label).
    max_risk : float or None
        The error rate that was asked for, if one was.
    threshold : float or None
        With `max_risk`, the guarantee is for the rows on which the predicted class has a
        probability above this. Without `decision`, that is `predict_proba(X).max(axis=1)`.
        It is infinite if no threshold could be certified.
    coverage : float or None
        With `max_risk`, the share of the rows given that lie above `threshold`.
    class_bounds : dict or None
        With `loss="balanced"`, a bound on each class's error rate, by label. They hold together,
        and `risk_bound` is their mean.
    doubt : str or None
        Why the rows are probably not fresh, in which case the guarantee does not hold.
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
    class_bounds: dict[Any, float] | None = field(default=None, hash=False)
    doubt: str | None = None

    def __repr__(self) -> str:
        rows = "1 row" if self.n_samples == 1 else f"{self.n_samples:,} rows"
        advice = "" if self.method == "holdout" else '; "holdout" is tighter on fresh rows'
        doubt = f", but this is doubtful: {self.doubt}" if self.doubt else ""
        return f"{self._claim()} ({self.method} bound, from {rows}{advice}){doubt}."

    def _claim(self) -> str:
        # Round the bound up and the confidence down, so that the sentence stays true.
        level = min(math.floor(round((1 - self.delta) * 1e10, 3)) / 1e8, 100 - 1e-8)
        confidence = f"{level:.10g}% confidence"
        if self.threshold == math.inf:
            asked = f"an error rate of {100 * (self.max_risk or 0):g}%"
            return (
                f"No threshold can be certified for {asked}"
                f" with {confidence}, as even the surest rows are too few or too often wrong"
            )
        claim = f"With {confidence}, the true {_RISKS[self.loss]} is at most {_up(self.risk_bound)}"
        if self.class_bounds:
            label, bound = max(self.class_bounds.items(), key=lambda item: item[1])
            classes = list(self.class_bounds)
            listed = ", ".join(map(repr, classes[:10])) + (", …" if len(classes) > 10 else "")
            return (
                f"{claim} over the {len(classes)} classes {listed} alone, and that of the worst"
                f" class, {label!r}, at most {_up(bound)}"
            )
        if self.threshold == -math.inf:
            return f"{claim} with no row left out"
        if self.threshold is not None:
            return (
                f"{claim} where the probability of the predicted class is above"
                f" {self.threshold!r}, as it is for {self.coverage:.1%} of the rows"
            )
        return claim


def _up(bound: float) -> str:
    return f"{math.ceil(bound * 1e4) / 100:g}%"
