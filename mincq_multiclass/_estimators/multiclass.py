"""A weighted vote that gives each row one class."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.preprocessing import LabelEncoder

from .._certify.certificates import Certificate
from .._certify.certifying import certify
from .._certify.methods import METHODS, Request
from .._decision.class_weights import check_class_weight
from .._decision.costs import check_decision
from .._decision.rule_learner import DecisionSettings, Learned
from .._decision.silence import warn_of_rows_without_vote
from .._docstrings import documented
from .._io.classes import ClassCoding, distinct_labels
from .._table.labelled import LabelledTable
from .._table.shares import true_share
from .._typing import Array
from .._validation import check_choice
from .._voters.multiclass import MulticlassAdapter, own_classes
from .._voters.pool import Pool
from .._voters.voter import Voter
from .._weights.learner import MULTICLASS_MARGINS
from .base import BaseMinCq


@documented
class MinCqMulticlassClassifier(BaseMinCq):
    """A `VotingClassifier` that learns its weights by minimising a C-bound.

    Unfitted voters vote out of fold, and are then refitted on all rows. Fitted voters vote as
    they are. The weights solve a quadratic program on these votes.

    The first four parameters are enough for most work. They are listed by job:

    - To start: `estimators`, `voting="soft"`, `calibration="classwise"`, and `cv="prefit"` if the
      voters are fitted.
    - To predict for your labels and your metric: `classes`, `class_weight`, `decision`.
    - To train and serve fewer voters: `max_voters`, `race`.
    - To steer the weights: `weights`, `omega`, `margin`, `alpha`, `max_weight`, `solver`.
    - To run it: `memory`, `n_jobs`, `flatten_transform`, `verbose`.

    Parameters
    ----------
    {estimators}
    {voting}
    {calibration}
    {cv}
    classes : array-like of shape (n_classes,), default=None
        Every label that can occur, in any order. A class with no row in `y` can then be
        predicted. None takes the labels of `y` and of the fitted voters.
    class_weight : "balanced" or dict, default=None
        The cost of missing each class, by label; "balanced" gives every class the same total. It
        weights the rows for the vote's weights, multiplies calibrated probabilities, and never
        reaches the voters. Use it with `calibration`: alone, it can only choose among voters.
    decision : str, dict or matrix, default=None
        What `predict` should be best at. A matrix holds the cost of each outcome, with the truth
        in its rows and the prediction in its columns: an array in the order of `classes_`, or a
        frame matched by label. Such a matrix is learned for "f1_macro", "matthews_corrcoef",
        "quadratic_kappa", or `{"f1": label}`, the F1 of one of two classes. Plain "f1" is for the
        labels 0 and 1, -1 and 1, or booleans. It needs a calibration, and excludes `class_weight`.
    {max_voters}
    {weights}
    omega : float or "auto", default="auto"
        The true class should get more than 1/`omega` of the vote. It is at least 1, and "auto"
        is the number of classes.
    margin : {"omega", "strength"}, default="omega"
        "omega" minimises the C-bound of the ω-margin. "strength" minimises a bound on the risk
        that compares the true class with each rival, and ignores `omega`. It makes slightly
        fewer errors, but its shares have a worse log loss unless they are calibrated.
    {alpha}
    {max_weight}
    {solver}
    {running}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels of `classes`, or else of `y` and of the fitted voters.
    cost_matrix_ : ndarray of shape (n_classes, n_classes) or None
        The costs that `decision` gave. `predict` picks the class of least expected cost.
    le_ : LabelEncoder
        Maps labels to their positions in `classes_`, and back.
    {fitted}
    {columns}

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from mincq_multiclass import MinCqMulticlassClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> voters = [("bayes", GaussianNB()), ("knn", KNeighborsClassifier())]
    >>> vote = MinCqMulticlassClassifier(voters, voting="soft").fit(X[::2], y[::2])
    >>> vote.named_weights_["bayes"] > vote.named_weights_["knn"]
    True
    >>> bounds = vote.cbound_score(X[1::2], y[1::2])
    >>> bounds.risk <= bounds.best < 0.25
    True
    """

    _adapter_type = MulticlassAdapter
    _margins = MULTICLASS_MARGINS

    def __init__(
        self,
        estimators: list[tuple[str, Any]] | str,
        *,
        voting: str = "hard",
        weights: ArrayLike | None = None,
        omega: float | str = "auto",
        margin: str = "omega",
        alpha: float | str = "auto",
        max_weight: float | None = None,
        max_voters: int | None = None,
        race: bool = False,
        calibration: str | None = "auto",
        class_weight: dict[Any, float] | str | None = None,
        decision: str | ArrayLike | None = None,
        classes: ArrayLike | None = None,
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
        self.class_weight = class_weight
        self.decision = decision
        self.classes = classes
        self.cv = cv
        self.solver = solver
        self.memory = memory
        self.n_jobs = n_jobs
        self.flatten_transform = flatten_transform
        self.verbose = verbose

    @documented
    def predict(self, X: Any) -> Array:
        """Return the most probable class, or with `decision` the one of least expected cost.

        The first class wins a tie. Voters of weight zero are not called, except under
        classwise calibration.

        Parameters
        ----------
        {X}

        Returns
        -------
        y : ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        codes = self._vote().decisions(X)
        return self.classes_[codes]

    @documented
    def predict_confidence(self, X: Any) -> Array:
        """Return the probability of the class that `predict` gives.

        A certificate from `max_risk` is for the rows where this is above its `threshold`. With
        `decision`, it need not be the row's largest probability.

        Parameters
        ----------
        {X}

        Returns
        -------
        confidence : ndarray of shape (n_rows,)
            One entry of each row of `predict_proba`.
        """
        vote = self._vote()
        probabilities = vote.probabilities(X)
        return true_share(probabilities, vote.rule.decide(probabilities))

    @documented
    def decision_function(self, X: Any) -> Array:
        """Return scores that agree with `predict`.

        Parameters
        ----------
        {X}

        Returns
        -------
        scores : ndarray of shape (n_rows, n_classes) or (n_rows,)
            The probabilities, or with `decision` minus the expected costs. With two classes, the
            second's score less the first's.
        """
        vote = self._vote()
        scores = vote.rule.scores(vote.probabilities(X))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @documented
    def certify(
        self,
        X: Any,
        y: ArrayLike,
        *,
        method: str = "holdout",
        delta: float = 0.05,
        loss: str = "zero-one",
        max_risk: float | None = None,
        assume_fresh: bool = False,
    ) -> Certificate:
        """Bound the true error rate of `predict`, with probability at least 1 − `delta`.

        {certificate_rows}

        Parameters
        ----------
        {X}
        {y}
        method : {"holdout", "cover", "gaussian", "tandem", "cbound"}, default="holdout"
            "holdout" is the tightest, and needs rows that played no part in the model. The others
            also hold on rows that gave the weights, but only for the plain weighted vote: not
            with classwise calibration, `decision`, or calibrated class weights. Of those, "cover"
            suits up to 20 voters, and "gaussian" more.
        {delta}
        loss : {"zero-one", "balanced", "cost"}, default="zero-one"
            "balanced" bounds each class's error rate, and their mean. "cost" bounds the mean cost
            of a row under the matrix `decision`, in its units. Both need "holdout", and exclude
            `max_risk`.
        max_risk : float, default=None
            Find the threshold on `predict_confidence` above which the error rate is at most this,
            so that the other rows can go to a person. If there is none, a warning gives the
            fewest rows that could pass. It needs "holdout".
        {assume_fresh}

        Returns
        -------
        certificate : Certificate
            The bound is its `risk_bound`. It prints as one sentence.
        """
        check_choice("method", method, tuple(METHODS))
        check_choice("For multiclass data, loss", loss, ("zero-one", "balanced", "cost"))
        vote = self._vote()
        metric = self._record.metric
        if loss == "cost" and (vote.rule.costs is None or metric):
            found = repr(metric) if metric else "none in fit"
            raise ValueError(
                "loss='cost' needs a vote that was fitted with a matrix of your costs as decision;"
                f" got {found}."
            )
        return certify(vote, X, y, method, Request(delta, loss, max_risk, assume_fresh))

    def _coding_of(self, y: ArrayLike, voters: list[Voter]) -> ClassCoding:
        if all(voter.frozen for voter in voters):
            apart = [label for voter in voters for label in own_classes(voter).tolist()]
        else:  # as in scikit-learn, each spelling is a class
            apart = distinct_labels(y).tolist()
        return ClassCoding.of(y, self.classes, apart)

    def _decision_settings(self, pool: Pool) -> DecisionSettings:
        coding = pool.adapter.coding
        assert isinstance(coding, ClassCoding)
        if self.decision is not None and self.calibration is None:
            raise ValueError(
                "decision needs calibrated probabilities. Set calibration='classwise', or"
                " 'temperature'."
            )
        if self.decision is not None and self.class_weight is not None:
            raise ValueError(
                "decision and class_weight cannot be combined, as both say what an error costs."
                " Leave class_weight out, or multiply each row of the cost matrix by its weight."
            )
        decision, positive_class = check_decision(self.decision, coding)
        return DecisionSettings(
            class_weights=check_class_weight(self.class_weight, coding.labels, pool.y),
            decision=decision,
            positive_class=positive_class,
        )

    def _check_learned(self, pool: Pool, learned: Learned, coverage: Array) -> None:
        called = learned.kept[learned.called]
        source = LabelledTable(pool.rows(called), pool.targets)
        rule = learned.rule.select(learned.called)
        warn_of_rows_without_vote(source, rule, coverage[called], pool.adapter.classes)

    def _public_state(self, pool: Pool, voters: list[Voter], learned: Learned) -> dict[str, object]:
        state = super()._public_state(pool, voters, learned)
        state["le_"] = LabelEncoder().fit(pool.adapter.classes)
        state["cost_matrix_"] = learned.rule.costs
        return state
