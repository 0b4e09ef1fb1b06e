"""True share of each class, from a model's probabilities on all rows and labels on a few.

This is prediction-powered inference with cross-fitting (Angelopoulos et al. 2023; Zrnic and
Candès 2024). docs/theory.md has the formulas.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold, check_cv
from sklearn.utils.parallel import Parallel, delayed

from .._bounds.limits import wilson
from .._bounds.prevalence import corrected_shares
from .._io.classes import ClassCoding, target_cells, unclear_minus_one
from .._io.frames import frame_like
from .._io.labels import Coding, LabelCoding
from .._io.rows import as_rows, check_same_rows, take
from .._io.targets import targets_by_id
from .._io.vocabulary import Vocabulary
from .._messages import listed
from .._table.targets import Targets
from .._typing import Array
from .._validation import check_assume_fresh, check_probability, is_integer
from .._voters.voter import final_step, is_precomputed, is_prefit
from .foreign import adapter_for, foreign_vote
from .multiclass import MinCqMulticlassClassifier
from .multilabel import MinCqMultiLabelClassifier
from .wrapper import FittedWrapper

_LEAST_LABELS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Prevalence:
    """Estimated share of each class or label, with its confidence interval.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The classes. Multi-label: the names of the labels, or else their numbers.
    estimate : ndarray of shape (n_classes,)
        The share of the rows that truly have each.
    low : ndarray of shape (n_classes,)
        The lower end of each interval. Each holds for its own class, and not for all at once.
    high : ndarray of shape (n_classes,)
        The upper end of each interval.
    delta : float
        About how often an interval misses the true share.
    n_labelled : int
        The number of rows with a label.
    n_samples : int
        The number of all the rows.
    """

    classes: Array
    estimate: Array
    low: Array
    high: Array
    delta: float
    n_labelled: int
    n_samples: int

    def __repr__(self) -> str:
        basis = (
            f"{100 * (1 - self.delta):g}% interval, from {self.n_labelled:,} labels on"
            f" {self.n_samples:,} rows"
        )
        rows = zip(self.classes.tolist(), self.estimate, self.low, self.high, strict=True)
        return "\n".join(
            f"{label!r}: {share:.1%}, between {low:.1%} and {high:.1%} ({basis})"
            for label, share, low, high in rows
        )


def estimate_prevalence(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    delta: float = 0.05,
    cv: Any = 5,
    n_jobs: int | None = None,
    assume_fresh: bool = False,
) -> Prevalence:
    """Estimate the true share of each class, such as a pass rate, with a confidence interval.

    The mean of a model's predictions carries the model's bias. Here a few labels correct that
    bias, and the model narrows the interval that those labels would give alone. The labelled rows
    must be a random sample of `X`. The interval is approximate, and so no certificate.

    Parameters
    ----------
    estimator : classifier
        Any unfitted classifier with `predict_proba`. A clone is fitted for each fold of the
        labelled rows, without that fold's labels. A vote of stored predictions also learns from
        the rows that have no label.
    X : array-like, frame, LongTable, dict or list, of n_rows rows
        All the rows, in a form that the estimator takes.
    y : array-like of shape (n_rows,) or (n_rows, n_labels)
        At least 20 labels, and a missing value for each other row. A shorter Series, frame or
        dict is joined to the rows by id. A multi-label row has all its labels, or none.
    delta : float, default=0.05
        The probability allowed for each interval to miss.
    cv : int or splitter, default=5
        The number of shuffled folds, or a splitter that tests each labelled row once.
    n_jobs : int, default=None
        The number of joblib jobs for the folds; -1 is all processors.
    assume_fresh : bool, default=False
        Whether you vouch that no model which comes fitted, as in a `FrozenEstimator`, has seen
        these labels. Such a model is refused otherwise.

    Returns
    -------
    prevalence : Prevalence
        The estimates and their intervals. It prints a line for each class. With a label on every
        row, the intervals are Wilson's.

    Examples
    --------
    >>> import numpy as np
    >>> from mincq_multiclass import MinCqMulticlassClassifier, estimate_prevalence
    >>> rng = np.random.default_rng(0)
    >>> passes = rng.random(2000) < 0.7
    >>> verdicts = passes[:, None] | (rng.random((2000, 3)) < 0.3)  # three lenient judges
    >>> y = np.where(np.arange(2000) < 100, passes, np.nan)
    >>> found = estimate_prevalence(MinCqMulticlassClassifier("precomputed"), verdicts, y)
    >>> bool(found.low[1] < 0.7 < found.high[1] < verdicts.mean())
    True
    """
    delta = check_probability(delta, "delta is the probability that an interval misses")
    _check_estimator(estimator, assume_fresh)
    X = as_rows(X)
    coding = _coding(estimator, y)
    targets = targets_by_id(coding, X, y)
    check_same_rows(X, targets.y)
    labelled = _labelled_rows(targets)
    unlabelled = np.flatnonzero(~targets.has_label())
    folds = _folds(cv, targets.y[labelled])

    if len(unlabelled) == 0:
        shares = coding.problem.frequencies(targets.y, np.ones(len(targets)), len(coding.classes))
        low, high = wilson(shares, len(targets), delta)
        return Prevalence(_names(coding), shares, low, high, delta, len(targets), len(targets))

    rows = _Rows(X, y, coding, targets, labelled, unlabelled)
    results = Parallel(n_jobs)(delayed(_cross_fit)(estimator, rows, labelled[f]) for f in folds)
    whole = _with_classes_of(results, coding)
    held_out = np.zeros((len(labelled), len(whole.classes)))
    others = np.zeros((len(unlabelled), len(whole.classes)))
    for fold, (classes, probabilities) in zip(folds, results, strict=True):
        columns = Vocabulary(whole.classes).encode(classes)
        held_out[np.ix_(fold, columns)] = probabilities[: len(fold)]
        others[:, columns] += probabilities[len(fold) :] / len(folds)

    truth = np.zeros(held_out.shape)
    columns = Vocabulary(whole.classes).encode(coding.classes)
    truth[:, columns] = coding.problem.indicators(targets.y[labelled], len(coding.classes)).T
    shares, low, high = corrected_shares(truth, held_out, others, delta)
    return Prevalence(_names(whole), shares, low, high, delta, len(labelled), len(targets))


class _Rows(NamedTuple):
    X: Any
    y: Any  # as it was given
    coding: Coding
    targets: Targets
    labelled: Array
    unlabelled: Array

    def labels(self, rows: Array, is_shown: Array | None = None) -> Any:
        """Make a y for some rows, in which labels that are not shown are missing."""
        labels = self.coding.decode(self.targets.y[rows])
        if is_shown is not None:
            labels = labels.astype(float if labels.ndim == 2 else object)
            labels[~is_shown] = np.nan
        return labels if self.coding.names is None else frame_like(self.y, labels)


class _Fold(NamedTuple):
    classes: Array
    probabilities: Array  # on the fold's rows, and then on those with no label


def _cross_fit(estimator: Any, rows: _Rows, fold: Array) -> _Fold:
    """Fit a clone without the labels of the fold, and predict there and where there are none."""
    training = np.setdiff1d(rows.labelled, fold)
    asked = np.r_[fold, rows.unlabelled]
    y = rows.targets.y[training]
    model = clone(estimator)
    try:
        if is_precomputed(getattr(final_step(model), "estimators", None)):
            all_rows = np.arange(len(rows.targets))
            model.fit(rows.X, rows.labels(all_rows, np.isin(all_rows, training)))
        else:
            model.fit(take(rows.X, training), rows.labels(training))
    except ValueError:
        if not rows.coding.problem.is_one_class(y):
            raise
        # A rare class can be missing here, and few models can learn from a single class.
        return _Fold(rows.coding.classes[y[:1]], np.ones((len(asked), 1)))
    adapter = adapter_for(model, rows.labels(training))
    return _Fold(adapter.classes, foreign_vote(model, adapter, take(rows.X, asked)))


def _check_estimator(estimator: Any, assume_fresh: bool) -> None:
    if not hasattr(estimator, "predict_proba"):
        name = type(final_step(estimator)).__name__
        raise TypeError(f"estimate_prevalence needs predict_proba, which this {name} lacks.")
    check_assume_fresh(assume_fresh)
    parts = [estimator, *estimator.get_params(deep=True).values()]
    if not assume_fresh and any(map(_is_frozen, parts)):
        raise ValueError(
            "The estimator is, or holds, a fitted model that is never refitted. Had that model seen"
            " these labels, the interval would be far too narrow. If it has not, pass"
            " assume_fresh=True; otherwise pass an unfitted estimator."
        )


def _is_frozen(part: Any) -> bool:
    is_fitted_model = isinstance(part, FrozenEstimator | FittedWrapper) and hasattr(part, "predict")
    return is_fitted_model or is_prefit(part)


def _coding(estimator: Any, y: Any) -> Coding:
    last = final_step(estimator)
    if target_cells(y).shape[1:] > (1,) or isinstance(last, MinCqMultiLabelClassifier):
        return LabelCoding.of(y)
    declared = last.classes if isinstance(last, MinCqMulticlassClassifier) else None
    coding = ClassCoding.of(y, declared)
    if coding.may_skip_minus_one:
        raise unclear_minus_one()
    return coding


def _labelled_rows(targets: Targets) -> Array:
    if targets.has_gaps_within_rows():
        raise ValueError(
            "Some rows of y have only some of their labels. Give all of them, or none."
        )
    rows = np.flatnonzero(targets.has_label())
    if len(rows) < _LEAST_LABELS:
        raise ValueError(
            f"An interval needs at least {_LEAST_LABELS} labelled rows, drawn at random; got"
            f" {len(rows)}."
        )
    return rows


def _folds(cv: Any, y: Array) -> list[Array]:
    """List the places, among the labelled rows, that each fold tests."""
    splitter = KFold(int(cv), shuffle=True, random_state=0) if is_integer(cv) else check_cv(cv)
    folds = [np.asarray(test) for _, test in splitter.split(y, y)]
    if len(folds) < 2 or not np.array_equal(np.sort(np.concatenate(folds)), np.arange(len(y))):
        raise ValueError(f"cv must test each of the {len(y)} labelled rows exactly once.")
    return folds


def _with_classes_of(results: list[_Fold], coding: Coding) -> Coding:
    """Add the classes that only the clones know."""
    if isinstance(coding, LabelCoding):
        return coding
    vocabulary = Vocabulary(coding.classes)
    codes = np.concatenate([vocabulary.encode(result.classes) for result in results])
    if (codes >= len(coding.classes)).all() and len(coding.classes) > 1:
        raise ValueError(
            f"The estimator's classes {listed(vocabulary.unknown(codes))} are none of the labels of"
            f" y, {listed(coding.labels)}."
        )
    return replace(coding, is_declared=False).with_classes(vocabulary.unknown(codes), "the model")


def _names(coding: Coding) -> Array:
    names: list[Hashable] | None = coding.names
    return coding.classes if names is None else np.fromiter(names, object)
