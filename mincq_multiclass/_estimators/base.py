"""All that the two classifiers share."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_is_fitted

from .._chunks import Array
from .._learning.weights import LearnedWeights, Program
from .._pool.adapter import Task
from .._pool.folds import MIN_ROWS, check_cv, make_folds
from .._pool.rows import check_same_rows, count_rows, describe_columns, fingerprint
from .._pool.tallying import tally_chunks
from .._pool.training import Trainer
from .._pool.voters import Voter, check_voters, is_dropped
from .._pool.weighing import weigh
from .._theory.bounds import Bounds, share_bounds
from .._theory.certificates import Certificate, Certifier, check_delta
from .._theory.votes import settle
from .._validation import check_choice, check_distribution, check_sample_weight, check_weights
from .._warnings import warn
from .composition import PoolEstimator

Self = TypeVar("Self", bound="BaseMinCq")


class BaseMinCq(ClassifierMixin, TransformerMixin, PoolEstimator):
    _task_type: ClassVar[type[Task]]
    _margins: ClassVar[tuple[str, ...]]
    _multilabel: ClassVar[bool]

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        voting: str = "hard",
        weights: ArrayLike | None = None,
        omega: float | str = "auto",
        margin: str = "omega",
        alpha: float | str = "auto",
        max_weight: float | None = None,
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
        self.cv = cv
        self.solver = solver
        self.memory = memory
        self.n_jobs = n_jobs
        self.flatten_transform = flatten_transform
        self.verbose = verbose

    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Train the unfitted voters, and learn the weights. A fit that fails changes nothing.

        Parameters
        ----------
        X : array-like, sparse matrix, frame or list, of n_rows rows
            Anything that the voters accept. They get it untouched. Fitted voters must not have
            been trained on these rows.
        y : array-like of shape (n_rows,) or (n_rows, n_labels)
            Class labels. Multi-label: an indicator matrix of 0 and 1, booleans, or -1 and 1.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row, in the program and in training the voters.
        groups : array-like of shape (n_rows,), default=None
            The group of each row, for `cv`. The default folds keep each group whole.
        **fit_params : dict
            Metadata for the voters and the splitter. It needs metadata routing to be on.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        voters = check_voters(self.estimators, self.cv, self.get_params(deep=False))
        program = self._check_params()
        target = self._task_type.check_target(y)
        check_same_rows(X, target)
        row_weights = check_sample_weight(sample_weight, len(target))
        voter_params, split_params = self._route(sample_weight, groups, fit_params)
        classes = self._task_type.find_classes(target, [v for v in voters if v.frozen], X)
        task = self._task_type(classes, self.voting == "soft")
        codes = task.encode(target)

        weighed = [voters[j] for j in program.voters]
        polled = [voter for voter in weighed if not voter.frozen]
        learned, folds = None, []
        if program.alpha == np.inf:
            learned = program.keep_prior()
        elif polled:
            too_few = self.cv is None and len(target) < MIN_ROWS
            folds = [] if too_few else make_folds(self.cv, X, target, split_params)
            if not folds:
                reason = f"there are under {MIN_ROWS} rows" if too_few else "no split exists"
                learned = program.keep_prior(reason)
                warn(f"Keeping the prior weights: {reason} on which voters can vote out of fold.")

        trainer = Trainer(task, X, codes, voter_params, self.memory, self.n_jobs, self.verbose)
        fitted, ballots = trainer.run(
            voters, polled if folds else [], folds, whole=program.margin == "strength"
        )
        if learned is None:
            rows = np.concatenate([test for _, test in folds]) if folds else None
            learned = weigh(
                program, task, weighed, ballots, X, codes, row_weights, rows, self.n_jobs
            )

        state = self._fitted_state(task, fitted, learned) | describe_columns(X)
        state |= {"_prior": program.prior, "_fingerprint": fingerprint(X, codes)}
        for stale in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(stale, None)
        self.__dict__.update(state)
        return self

    def _check_params(self) -> Program:
        check_choice("voting", self.voting, ("hard", "soft"))
        check_cv(self.cv)
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise ValueError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        for name in "flatten_transform", "verbose":
            if not isinstance(getattr(self, name), Integral | np.bool_):
                raise ValueError(f"{name} must be True or False; got {getattr(self, name)!r}.")
        kept = np.array([not is_dropped(model) for _, model in self.estimators])
        prior = None
        if self.weights is not None:
            prior = check_weights(self.weights, len(kept), "weights", "item of estimators")[kept]
        return Program.checked(
            margin=check_choice("margin", self.margin, self._margins),
            omega=self.omega,
            alpha=self.alpha,
            prior=check_distribution(prior, kept.sum(), "weights"),
            max_weight=self.max_weight,
            solver=self.solver,
        )

    def _fitted_state(
        self, task: Task, voters: list[Voter], learned: LearnedWeights
    ) -> dict[str, Any]:
        """The fitted attributes. Pickles hold them, so the private names must stay too."""
        models = {voter.name: voter.model for voter in voters}
        return {
            "classes_": task.classes,
            "estimators_": list(models.values()),
            "named_estimators_": Bunch(**{n: models.get(n, "drop") for n, _ in self.estimators}),
            "weights_": learned.weights,
            "named_weights_": Bunch(**dict(zip(models, learned.weights.tolist(), strict=True))),
            "omega_": learned.omega,
            "alpha_": learned.alpha,
            "margin_": learned.margin,
            "objective_": learned.objective,
            "_soft": task.soft,
            "_voter_labels": [voter.labels for voter in voters],
            "_trained_a_voter": not all(voter.frozen for voter in voters),
        }

    def _task(self) -> Task:
        check_is_fitted(self)
        return self._task_type(self.classes_, self._soft)

    def _voters(self) -> list[Voter]:
        columns = zip(self.named_weights_, self.estimators_, self._voter_labels, strict=True)
        return [Voter(name, model, labels=labels) for name, model, labels in columns]

    def _encoded(self, X: Any, y: Any) -> Array:
        task = self._task()
        target = task.check_target(y)
        check_same_rows(X, target)
        return task.encode(target)

    def _vote(self, X: Any, finish: Callable[[Array], Any] = np.asarray) -> Array:
        """Apply `finish` to the vote V, chunk by chunk."""
        task, reduce = self._task(), partial(_finish_vote, self._multilabel, finish)
        if count_rows(X) == 0:
            raise ValueError("X has 0 samples; at least one is required.")
        weighting, result = np.asarray(self.weights_)[None], None
        for rows, chunk in tally_chunks(
            task, self._voters(), weighting, X, None, reduce, self.n_jobs
        ):
            if result is None:
                result = np.empty((count_rows(X), *chunk.shape[1:]), chunk.dtype)
            result[rows] = chunk
        return np.asarray(result)

    def predict_proba(self, X: Any) -> Array:
        """Return each class's, or label's, share of the weighted vote, hard or soft.

        Shares are not calibrated probabilities.

        Parameters
        ----------
        X : array-like of n_rows rows
            Input for the voters.

        Returns
        -------
        shares : ndarray of shape (n_rows, n_classes) or (n_rows, n_labels)
            The shares, in the order of `classes_`.
        """
        return self._vote(X)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. Multi-label: the share of rows with every label right.

        Parameters
        ----------
        X, y, sample_weight : array-like
            As for `fit`.

        Returns
        -------
        score : float
            The accuracy.
        """
        truth = self._encoded(X, y)
        right = (self._task().encode(self.predict(X)) == truth).reshape(len(truth), -1).all(axis=1)
        return float(np.average(right, weights=check_sample_weight(sample_weight, len(truth))))

    def transform(self, X: Any) -> Array:
        """Return every voter's vote, those of weight zero included.

        Parameters
        ----------
        X : array-like of n_rows rows
            Input for the voters.

        Returns
        -------
        votes : ndarray
            Under multiclass hard voting, positions in `classes_`, of shape (n_rows, n_voters).
            Otherwise shape (n_rows, n_voters * n_outputs), voter by voter. Under soft voting
            with `flatten_transform=False`, shape (n_voters, n_rows, n_outputs).
        """
        task = self._task()
        votes = [task.vote(voter, X) for voter in self._voters()]
        if not task.soft:
            return np.column_stack(votes).astype(int, copy=False)
        return np.hstack(votes) if self.flatten_transform else np.array(votes)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the features seen in `fit`.

        Returns
        -------
        names : ndarray of str
            `{estimator}_{voter}`, plus `_{index}` where a voter has several columns.
        """
        task = self._task()
        if task.soft and not self.flatten_transform:
            raise ValueError(
                "get_feature_names_out is not supported when voting='soft' and"
                " flatten_transform=False, as transform then has three dimensions."
            )
        if input_features is not None:
            given = np.asarray(input_features, dtype=object)
            if not np.array_equal(getattr(self, "feature_names_in_", given), given):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(given) != getattr(self, "n_features_in_", len(given)):
                raise ValueError(
                    "input_features should have length equal to the number of features,"
                    f" {self.n_features_in_}; got {len(given)}."
                )
        width = len(task.classes) if task.soft or self._multilabel else 1
        suffixes = [f"_{i}" for i in range(width)] if width > 1 else [""]
        prefix = type(self).__name__.lower()
        names = [f"{prefix}_{name}{suffix}" for name in self.named_weights_ for suffix in suffixes]
        return np.array(names, dtype=object)

    def cbound_score(
        self, X: Any, y: ArrayLike, *, omega: float = 2, sample_weight: ArrayLike | None = None
    ) -> Bounds:
        """Compute the vote's risk and its C-bounds on the rows given.

        For a guarantee about unseen rows, use `certify`.

        Parameters
        ----------
        X, y : array-like
            As for `fit`. A label that is not in `classes_` counts as an error.
        omega : float, default=2
            The ω of `omega_bound`. Up to 2, that figure bounds the risk. Pass `omega_` to see
            the figure that `fit` minimised.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row in every mean.

        Returns
        -------
        bounds : MulticlassBounds or MultiLabelBounds
            The figures, as attributes and through `as_dict()`.
        """
        truth = self._encoded(X, y)
        weight = check_sample_weight(sample_weight, len(truth))
        return share_bounds(self.predict_proba(X), truth, weight, omega)

    def _certify(self, X: Any, y: ArrayLike, method: str, delta: float, loss: str) -> Certificate:
        delta, truth = check_delta(delta), self._encoded(X, y)
        if method == "auto":
            method = "holdout" if self._trained_a_voter else "cover"
        if fingerprint(X, truth) == self._fingerprint:
            if self._trained_a_voter:
                raise ValueError(
                    "These are the rows on which fit trained the voters. A certificate needs rows"
                    " that the voters have not seen."
                )
            if method == "holdout":
                raise ValueError(
                    "These are the rows from which fit learned the weights, and method='holdout'"
                    " needs fresh rows. Pass other rows, or use method='cover'."
                )
        certifier = Certifier(method, loss, delta, self.weights_, self._prior)
        chunks = tally_chunks(
            self._task(),
            self._voters(),
            certifier.weightings(),
            X,
            truth,
            certifier.sums,
            self.n_jobs,
        )
        return certifier.certificate(np.sum([sums for _, sums in chunks], axis=0), len(truth))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = self._multilabel
        tags.classifier_tags.multi_class = tags.target_tags.single_output = not self._multilabel
        return tags


def _finish_vote(
    multilabel: bool, finish: Callable[[Array], Any], tallies: Array, y: None
) -> Array:
    return finish(settle(tallies[0], multilabel))
