"""`MinCqAnswerEnsemble`: a weighted vote on answers that come from no fixed list."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._answers.candidates import Candidates
from .._answers.confidence import Confidence, learn_confidence
from .._answers.panel import Panel
from .._answers.seen import hash_answers
from .._answers.weights import Weighing, weigh
from .._bounds.cbounds import Bounds
from .._calibration.absences import can_be_down
from .._certify.certificates import Certificate
from .._certify.guard.record import RowHashes, hashed_rows
from .._compat import FORMAT, migrate_answers
from .._docstrings import documented
from .._io.answers import Normalize, count_answers, gives_tuples, read_labelled_answers
from .._io.layout import Layout
from .._io.names import as_bunch
from .._io.numbers import check_weights
from .._io.outputs import WideTable
from .._io.rows import as_rows
from .._io.stored_fit import with_coverage
from .._table.answers import LabelledAnswers
from .._typing import Array
from .._validation import check_omega, is_integer, is_keyword
from .._voters.voter import final_step
from .voter_results import Results, add_intervals, empty_results


class MinCqAnswerEnsemble(BaseEstimator):
    """A weighted vote on free-text answers, such as those of several language models.

    It learns from labelled rows how far to trust each voter. On a new row it picks one of the
    answers given there, which need never have occurred before, and says how likely that answer
    is to be right. It is no classifier: it has no `classes_` and no `predict_proba`.

    Parameters
    ----------
    normalize : callable, default=None
        Says which answers are equal. It takes one answer, of X or of y, and returns something
        hashable, or None for no answer. Missing values and blank text never reach it. None
        ignores letter case and outer blanks, and makes a number or a date equal to its text.
    omega : float or "auto", default="auto"
        The weights aim to give the right answer more than 1/omega of the vote. "auto" is the mean
        number of distinct answers on the rows that have any, and at least 2.
    max_voters : int, default=None
        Keep at most this many voters: those whose vote has the least C-bound. Only their answers
        are needed after `fit`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_voters,)
        The weights of the voters that are kept, in the order of X. They sum to 1. A voter of
        weight 0 still counts toward an answer's number of voters, and so is needed. One that
        never answered in `fit` may be absent, and counts only in a sparse crowd.
    named_weights_ : Bunch
        The same weights, by name.
    voter_results_ : dict of ndarray
        A row for each voter of X, for `pandas.DataFrame`: its `name` and `weight`; its `risk`,
        the share of its labelled answers that are wrong, with the 95% interval `risk_low` to
        `risk_high`; `n_votes`, the number of its answers, and `n_labelled`, those with a label;
        the other voter with weight whose margins are `closest` to its own, and their
        `correlation`; and its `coverage`, the share of the rows on which it answered.
        `estimated_risk` is NaN.
    omega_ : float
        The ω that was used.
    n_features_in_ : int
        The number of voters in X.
    feature_names_in_ : ndarray of str
        Their names, if X gave them as text.

    Examples
    --------
    >>> from mincq_multiclass import MinCqAnswerEnsemble
    >>> X = {
    ...     "large": ["Paris", "18", "Oslo", "1969"],
    ...     "small": ["paris", "17", "Bergen", None],
    ...     "tiny": ["Lyon", "18.0", "Bergen", "1970"],
    ... }
    >>> vote = MinCqAnswerEnsemble().fit(X, ["Paris", 18, ["Oslo", "Christiania"], 1969])
    >>> vote.predict([{"large": "Lima", "small": "Cusco", "tiny": "Quito"}]).tolist()
    ['Lima']
    """

    # Under metadata routing a pipeline's `score` always passes on `sample_weight`, even as None,
    # and fails if its last step has not heard of it.
    __metadata_request__score: ClassVar = {"sample_weight": None}

    def __init__(
        self,
        *,
        normalize: Normalize | None = None,
        omega: float | str = "auto",
        max_voters: int | None = None,
    ) -> None:
        self.normalize = normalize
        self.omega = omega
        self.max_voters = max_voters

    @documented
    def fit(self, X: Any, y: Any) -> "MinCqAnswerEnsemble":
        """Learn the weights and the confidences. A fit that fails changes nothing.

        Parameters
        ----------
        {answers}
        {right_answers}

        Returns
        -------
        self : object
            The fitted ensemble.
        """
        self._check_params()
        omega = None if is_keyword(self.omega, "auto") else check_omega(self.omega)
        X = as_rows(X)
        wide = WideTable(X, as_written=True)
        names = wide.names
        layout = Layout(names, named=wide.given_names is not None)
        table = read_labelled_answers(X, y, layout, names, self.normalize)

        weighing = weigh(table, omega, self.max_voters)
        called = table.select(weighing.called)
        candidates = Candidates.of(called.groups)
        right = candidates.are_right(called.right)
        weights = weighing.weights[weighing.called]
        confidence = learn_confidence(candidates, right, weights, weighing.shrinkage)
        layout = with_coverage(layout, table.answered.mean(axis=0))
        layout = replace(layout, tuple_answers=gives_tuples(table.answers))
        seen = hash_answers(called.without(layout.silent), hashed_rows(len(table.answers)))

        drops_voters = self.max_voters is not None and self.max_voters < len(names)
        kept = weighing.called if drops_voters else np.arange(len(names))
        self.weights_ = weighing.weights[kept]
        self.named_weights_ = as_bunch({names[j]: float(weighing.weights[j]) for j in kept})
        self.voter_results_ = _voter_results(table, weighing, wide)
        self.omega_ = weighing.omega
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if wide.given_names == names:
            self.feature_names_in_ = np.array(names, dtype=object)
        # Plain data, so that saved files hold none of these classes.
        self._is_called = np.isin(kept, weighing.called)
        self._reliable = can_be_down(called.answered.mean(axis=0))
        self._layout = dict(vars(layout))
        self._confidence = dict(vars(confidence))
        self._seen = {"labelled": seen.labelled, "unlabelled": seen.unlabelled}
        self._normalize = self.normalize
        return self

    @documented
    def predict(self, X: Any) -> Array:
        """Return each row's likeliest answer, as the heaviest voter behind it wrote it.

        Among answers that tie, that of the first voter in `fit` wins.

        Parameters
        ----------
        {answers}

        Returns
        -------
        answers : ndarray of objects, of shape (n_rows,)
            The answers, with None where no voter answered.
        """
        X = as_rows(X)
        panel = self._panel().admitting(X)
        return panel.predict(panel.read(X))

    @documented
    def predict_confidence(self, X: Any) -> Array:
        """Return the probability that the answer of `predict` is right.

        Where rows have several right answers it runs a little low, as they share the probability.

        Parameters
        ----------
        {answers}

        Returns
        -------
        confidence : ndarray of shape (n_rows,)
            The probabilities, with 0 where no voter answered.
        """
        X = as_rows(X)
        panel = self._panel().admitting(X)
        return panel.choose(panel.read(X)).confidence

    @documented
    def score(self, X: Any, y: Any) -> float:
        """Return the share of the rows on which `predict` gives a right answer.

        Parameters
        ----------
        {answers}
        {right_answers}

        Returns
        -------
        score : float
            The accuracy. A row on which no voter answered is an error.
        """
        X = as_rows(X)
        panel = self._panel().admitting(X)
        errors, _ = panel.errors_and_confidence(panel.read_labelled(X, y))
        return float(np.mean(~errors))

    @documented
    def cbound_score(self, X: Any, y: Any) -> Bounds:
        """Compute the risk and the C-bounds on the rows given, at ω = 2.

        A row's classes are its distinct answers, ranked by probability, and the true class is the
        likeliest right one. For a guarantee about unseen rows, use `certify`.

        Parameters
        ----------
        {answers}
        {right_answers}

        Returns
        -------
        bounds : MulticlassBounds
            The figures, as attributes and through `as_dict()`.
        """
        X = as_rows(X)
        panel = self._panel().admitting(X)
        return panel.ranked_shares(panel.read_labelled(X, y)).bounds()

    @documented
    def certify(
        self,
        X: Any,
        y: Any,
        *,
        delta: float = 0.05,
        max_risk: float | None = None,
        assume_fresh: bool = False,
    ) -> Certificate:
        """Bound the true error rate of `predict`, with probability at least 1 − `delta`.

        The rows must be drawn independently from the distribution of interest, and must have
        played no part in `fit`, or in choosing the voters or `normalize`. Rows that look seen are
        refused.

        Parameters
        ----------
        {answers}
        {right_answers}
        {delta}
        max_risk : float, default=None
            Find the threshold on `predict_confidence` above which the error rate is at most this,
            so that the other rows can go to a person.
        {assume_fresh}

        Returns
        -------
        certificate : Certificate
            The holdout bound is its `risk_bound`. It prints as one sentence.
        """
        X = as_rows(X)
        panel = self._panel().admitting(X)
        return panel.certify(panel.read_labelled(X, y), delta, max_risk, assume_fresh)

    def _check_params(self) -> None:
        if self.normalize is not None and not callable(self.normalize):
            raise ValueError(
                f"normalize must be None or a function of one answer; got {self.normalize!r}."
            )
        budget = self.max_voters
        if budget is not None and not (is_integer(budget) and budget > 0):
            raise ValueError(f"max_voters must be None or a positive integer; got {budget!r}.")

    def _panel(self) -> Panel:
        """Make the panel afresh, so that it follows any change to `weights_`."""
        check_is_fitted(self, "weights_")
        names = list(self.named_weights_)
        called = np.flatnonzero(self._is_called)
        return Panel(
            names=[names[j] for j in called],
            weights=check_weights(self.weights_, len(names), "weights_", "voter")[called],
            reliable=self._reliable,
            confidence=Confidence(**self._confidence),
            normalize=self._normalize,
            layout=Layout(**self._layout),
            seen=RowHashes(**self._seen),
            admits_newcomers=len(names) == len(self._layout["names"]),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate_answers(state))


def panel_of(estimator: object, X: Any = None) -> Panel | None:
    """Return the panel of a fitted ensemble, or of a pipeline or search that ends in one."""
    last = final_step(estimator)
    return last._panel().admitting(X) if isinstance(last, MinCqAnswerEnsemble) else None


def _voter_results(table: LabelledAnswers, weighing: Weighing, wide: WideTable) -> Results:
    results = empty_results(table.names)
    closest, results["correlation"] = weighing.moments.closest(np.flatnonzero(weighing.weights))
    results["closest"] = np.where(closest < 0, results["closest"], results["name"][closest])
    results["weight"] = weighing.weights
    results["n_labelled"] = table.answered.sum(axis=0)
    n_rows = wide.count_rows()
    results["n_votes"] = (
        results["n_labelled"] if n_rows == len(table.answers) else count_answers(wide)
    )
    results["coverage"] = results["n_votes"] / n_rows
    with np.errstate(invalid="ignore"):
        results["risk"] = 1 - table.right.sum(axis=0) / results["n_labelled"]
    add_intervals(results)
    return results
