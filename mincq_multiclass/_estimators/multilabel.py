"""A weighted vote that gives each row a set of labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._certify.certificates import Certificate
from .._certify.certifying import certify
from .._certify.methods import Request
from .._decision.rule_learner import DecisionSettings, Learned
from .._decision.thresholds import check_threshold
from .._docstrings import documented
from .._io.labels import LabelCoding
from .._io.parameters import in_label_order_by_index
from .._typing import Array
from .._validation import check_choice, is_integer
from .._voters.multilabel import MultiLabelAdapter
from .._voters.pool import Pool
from .._voters.voter import Voter
from .._weights.learner import MULTILABEL_MARGINS
from .base import BaseMinCq


@documented
class MinCqMultiLabelClassifier(BaseMinCq):
    """A weighted vote of multi-label voters that learns its weights by minimising a C-bound.

    An unfitted voter that cannot take several labels is fitted once per label. That voter, or one
    fitted without the labels that never vary, is in a wrapper whose `estimators_` holds the fitted
    copies. The default folds spread each set of labels.

    The first four parameters are enough for most work. They are listed by job:

    - To start: `estimators`, `voting="soft"`, `calibration="classwise"`, and `cv="prefit"` if the
      voters are fitted.
    - To predict for your metric: `threshold`, `min_labels`.
    - To train and serve fewer voters: `max_voters`, `race`.
    - To steer the weights: `weights`, `omega`, `margin`, `alpha`, `max_weight`, `solver`.
    - To run it: `memory`, `n_jobs`, `flatten_transform`, `verbose`.

    Parameters
    ----------
    {estimators}
    {voting}
    {calibration}
    {cv}
    threshold : float, array-like of shape (n_labels,), "f1_macro" or "f1_micro", default=0.5
        A label is predicted where its probability is above its threshold. 0.5 suits the Hamming
        loss. The two names learn thresholds for that F1: one per label, or one for all.
    min_labels : int, default=0
        A row with fewer labels than this gets the most probable of the others too.
    {max_voters}
    {weights}
    omega : float or "auto", default="auto"
        The true value of a label should get more than 1/`omega` of the vote. It is at least 1,
        and "auto" is 2.
    margin : {"labelwise", "joint"}, default="labelwise"
        "labelwise" minimises the C-bound of the Hamming risk, and "joint" that of the subset
        risk. At ω = 2, "joint" needs a voter that gets under half a label wrong per row; without
        one it warns and solves "labelwise".
    {alpha}
    {max_weight}
    {solver}
    {running}

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The numbers of the labels, from 0.
    label_names_in_ : ndarray of shape (n_labels,)
        The names of the labels, if `y` or the stored predictions gave any. Columns of `y` and of
        stored predictions, and a Series as `threshold`, are matched to them.
    thresholds_ : ndarray of shape (n_labels,)
        The threshold of each label.
    {fitted}
    {columns}

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> from sklearn.naive_bayes import MultinomialNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from mincq_multiclass import MinCqMultiLabelClassifier
    >>> X, Y = make_multilabel_classification(n_samples=300, n_classes=4, random_state=0)
    >>> voters = [("bayes", MultinomialNB()), ("knn", KNeighborsClassifier())]
    >>> vote = MinCqMultiLabelClassifier(voters, voting="soft").fit(X[:200], Y[:200])
    >>> vote.predict(X[200:]).shape
    (100, 4)
    >>> bounds = vote.cbound_score(X[200:], Y[200:])
    >>> bounds.hamming_risk <= bounds.hamming_bound
    True
    """

    _adapter_type = MultiLabelAdapter
    _margins = MULTILABEL_MARGINS

    def __init__(
        self,
        estimators: list[tuple[str, Any]] | str,
        *,
        voting: str = "hard",
        weights: ArrayLike | None = None,
        omega: float | str = "auto",
        margin: str = "labelwise",
        alpha: float | str = "auto",
        max_weight: float | None = None,
        max_voters: int | None = None,
        race: bool = False,
        calibration: str | None = "auto",
        threshold: float | ArrayLike | str = 0.5,
        min_labels: int = 0,
        cv: Any = None,
        solver: str = "auto",
        memory: Any = None,
        n_jobs: int | None = None,
        flatten_transform: bool = True,
        verbose: bool = False,
    ) -> None:
        self.estimators = estimators
        self.voting = voting
        self.weights = weights
        self.omega = omega
        self.margin = margin
        self.alpha = alpha
        self.max_weight = max_weight
        self.max_voters = max_voters
        self.race = race
        self.calibration = calibration
        self.threshold = threshold
        self.min_labels = min_labels
        self.cv = cv
        self.solver = solver
        self.memory = memory
        self.n_jobs = n_jobs
        self.flatten_transform = flatten_transform
        self.verbose = verbose

    @documented
    def predict(self, X: Any) -> Array:
        """Return the labels whose probability is above their threshold. A tie is "absent".

        Voters of weight zero are not called, except under classwise calibration.

        Parameters
        ----------
        {X}

        Returns
        -------
        Y : ndarray of shape (n_rows, n_labels)
            A dense matrix, with the labels in the order that `fit` saw. It holds 0 and 1, or -1
            and 1 if the `y` of `fit` did.
        """
        vote = self._vote()
        return vote.adapter.coding.decode(vote.decisions(X))

    @documented
    def decision_function(self, X: Any) -> Array:
        """Return scores that are positive where `predict` gives 1.

        Parameters
        ----------
        {X}

        Returns
        -------
        scores : ndarray of shape (n_rows, n_labels)
            Each label's probability, less its threshold. A label that `min_labels` adds has a
            score just above 0.
        """
        vote = self._vote()
        return vote.rule.scores(vote.probabilities(X))

    @documented
    def certify(
        self,
        X: Any,
        y: ArrayLike,
        *,
        method: str = "holdout",
        delta: float = 0.05,
        loss: str = "hamming",
        max_risk: None = None,
        assume_fresh: bool = False,
    ) -> Certificate:
        """Bound the true Hamming or subset risk of `predict`, with probability 1 − `delta`.

        {certificate_rows}

        Parameters
        ----------
        {X}
        {y}
        method : {"holdout", "cover"}, default="holdout"
            "holdout" is the tightest, and needs rows that played no part in the model. "cover"
            also holds on rows that gave the weights, but only for the plain weighted vote: not
            with classwise calibration, other thresholds than 0.5, or `min_labels`.
        {delta}
        loss : {"hamming", "subset"}, default="hamming"
            The share of labels that are wrong, or of rows with any label wrong.
        max_risk : None
            Abstention is certified for multiclass data only, so any other value is an error.
        {assume_fresh}

        Returns
        -------
        certificate : Certificate
            The bound is its `risk_bound`. It prints as one sentence.
        """
        check_choice("For multi-label data, method", method, ("holdout", "cover"))
        check_choice("For multi-label data, loss", loss, ("hamming", "subset"))
        if max_risk is not None:
            raise ValueError(
                "max_risk is for multiclass data. Leave it out and use loss='hamming' or"
                " loss='subset', or certify one label with MinCqMulticlassClassifier."
            )
        return certify(self._vote(), X, y, method, Request(delta, loss, None, assume_fresh))

    def _coding_of(self, y: ArrayLike, voters: list[Voter]) -> LabelCoding:
        return LabelCoding.of(y)

    def _decision_settings(self, pool: Pool) -> DecisionSettings:
        n_labels = len(pool.adapter.classes)
        if not (is_integer(self.min_labels) and 0 <= self.min_labels <= n_labels):
            raise ValueError(
                f"min_labels must be an integer from 0 to the {n_labels} labels;"
                f" got {self.min_labels!r}."
            )
        assert isinstance(pool.adapter.coding, LabelCoding)
        threshold = in_label_order_by_index(self.threshold, pool.adapter.coding, "threshold")
        thresholds, f1 = check_threshold(threshold, n_labels)
        return DecisionSettings(thresholds=thresholds, f1=f1, min_labels=int(self.min_labels))

    def _public_state(self, pool: Pool, voters: list[Voter], learned: Learned) -> dict[str, object]:
        state = super()._public_state(pool, voters, learned)
        state["thresholds_"] = learned.rule.thresholds
        if names := pool.adapter.coding.names:
            state["label_names_in_"] = np.fromiter(names, object)
        return state
