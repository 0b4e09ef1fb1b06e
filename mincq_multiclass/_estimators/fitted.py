"""A fitted vote: its state, and all that it answers from that state."""

from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, TransformerMixin, clone
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_is_fitted

from .._compat import FORMAT, migrate
from .._docstrings import documented
from .._frames import in_order_of, warn_if_misaligned
from .._learning.calibration import Calibration
from .._learning.rule import DecisionRule
from .._stored.containers import Predictions
from .._stored.layout import Layout
from .._stored.votes import StoredVotes
from .._theory.bounds import Bounds, source_bounds
from .._theory.sources import Chunk, VoteSource
from .._theory.votes import TIE
from .._typing import Array
from .._validation import check_sample_weight
from .._voters.adapter import VoterAdapter
from .._voters.rows import as_rows, check_same_rows, count_rows
from .._voters.voter import Voter, is_dropped, is_prefit, named_pairs
from .._voters.voting import VoterVotes
from .composition import PoolEstimator

Self = TypeVar("Self", bound="FittedVote")


class FittedVote(ClassifierMixin, TransformerMixin, PoolEstimator):
    _adapter_type: ClassVar[type[VoterAdapter]]

    # The state that `fit` leaves, beside the public attributes. Pickles hold it: see `_compat`.
    _soft: bool
    _label_names: list[Any] | None
    _voter_labels: list[Array | None]  # what each voter's codes stand for, if it knows codes
    _layout: dict[str, Any] | None  # how stored predictions are read
    _calibration: dict[str, Any] | None
    _class_weights: Array | None
    _min_labels: int
    _prior: Array  # each voter's, in the pool as it was before any were dropped
    _pool_size: int  # the voters of that pool with a positive prior
    _n_chosen: int  # how many of them `max_voters` allowed
    _trained_a_voter: bool
    _fingerprint: str
    _seen: dict[str, Any] | None  # the guard's record

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate(state, self._adapter_type.multilabel))

    def _check_fitted(self) -> None:
        if "weights_" not in self.__dict__:  # check_is_fitted asks every voter for its tags
            check_is_fitted(self, "weights_")
        if len(self.estimators_) != len(self.weights_):
            raise ValueError(
                f"estimators_ has {len(self.estimators_)} voters, but weights_ has"
                f" {len(self.weights_)}. To drop voters, use prune(), or fit with max_voters."
            )

    def _adapter(self) -> VoterAdapter:
        self._check_fitted()
        names = self._layout.get("labels") if self._layout else None
        return self._adapter_type(self.classes_, self._soft, self._label_names, names)

    def _called(self) -> Array:
        """The voters that `predict` calls."""
        self._check_fitted()
        classwise = self._calibration is not None and self._calibration["trust"] is not None
        return np.flatnonzero(self._prior if classwise else self.weights_)

    def _rule(self) -> DecisionRule:
        called = self._called()
        return DecisionRule(
            np.asarray(self.weights_)[called],
            None if self._calibration is None else Calibration(**self._calibration),
            self._class_weights,
            getattr(self, "thresholds_", None),
            self._min_labels,
        )

    def _voters(self, voters: Array) -> list[Voter]:
        names = list(self.named_weights_)
        models = self.estimators_
        labels = self._voter_labels
        return [Voter(names[j], models[j], labels=labels[j]) for j in voters.tolist()]

    def _votes(
        self, X: Any, *y: Any, sample_weight: Any = None, voters: Array | None = None
    ) -> VoteSource:
        """The votes on X of these voters, by default those called; with the truth, if given."""
        adapter = self._adapter()
        X = as_rows(X)
        chosen = self._voters(self._called() if voters is None else voters)
        truth = adapter.encode(*y) if y else None
        if y:
            warn_if_misaligned(X, y=y[0], sample_weight=sample_weight)
        weight = None if truth is None else check_sample_weight(sample_weight, len(truth))
        if self._layout is not None:
            names = [voter.name for voter in chosen]
            layout = Layout(**self._layout)
            stored = StoredVotes(Predictions(X), adapter, layout, names, truth, weight)
            stored.warn_of_strays()
            return stored
        if truth is not None:
            check_same_rows(X, truth)
        elif not len(truth := np.empty((count_rows(X), 0))):
            raise ValueError("X has 0 samples; at least one is required.")
        return VoterVotes(adapter, [*chosen], X, truth, weight, self.n_jobs)

    def _apply(self, step: Any, X: Any) -> Array:
        """Apply a method of `DecisionRule` to the votes on X."""
        rule = self._rule()
        return self._votes(X).gather(partial(step, rule), rule.width(len(self.classes_)))

    @documented
    def predict_proba(self, X: Any) -> Array:
        """Return the probabilities of the classes, or of the labels.

        Without `calibration` they are the shares of the weighted vote, hard or soft.

        Parameters
        ----------
        {X}

        Returns
        -------
        probabilities : ndarray of shape (n_rows, n_classes) or (n_rows, n_labels)
            The probabilities, in the order of `classes_`.
        """
        return self._apply(DecisionRule.probabilities, X)

    @documented
    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict`. Multi-label: the share of rows with every label right.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}

        Returns
        -------
        score : float
            The accuracy.
        """
        rule = self._rule()
        source = self._votes(X, y, sample_weight=sample_weight)
        right = source.gather(partial(_all_right, rule), 4 * rule.width(source.n_outputs))
        return float(np.average(right, weights=source.weight))

    @documented
    def cbound_score(
        self, X: Any, y: ArrayLike, *, omega: float = 2, sample_weight: ArrayLike | None = None
    ) -> Bounds:
        """Compute the risk and the C-bounds of `predict_proba` on the rows given.

        A label that is not in `classes_` counts as an error. Multi-label figures are for the
        threshold 1/2, whatever `threshold` is. For a guarantee about unseen rows, use `certify`.

        Parameters
        ----------
        {X}
        {y}
        omega : float, default=2
            The ω of `omega_bound`. Up to 2, that figure bounds the risk. Pass `omega_` to see
            the figure that `fit` minimised.
        {sample_weight}

        Returns
        -------
        bounds : MulticlassBounds or MultiLabelBounds
            The figures, as attributes and through `as_dict()`.
        """
        rule = self._rule()
        source = self._votes(X, y, sample_weight=sample_weight)
        bounds = source_bounds(source, rule.probabilities, rule.width(source.n_outputs), omega)
        return self._noted(bounds)

    def _noted(self, bounds: Bounds) -> Bounds:
        note = "these are for the threshold 1/2, and not for predict"
        return bounds if self._rule().cuts_at_half else replace(bounds, _note=note)

    @documented
    def transform(self, X: Any) -> Array:
        """Return every voter's vote, those of weight zero included.

        Parameters
        ----------
        {X}

        Returns
        -------
        votes : ndarray
            Under multiclass hard voting, positions in `classes_` (-1 for an abstention), of shape
            (n_rows, n_voters). Otherwise shape (n_rows, n_voters * n_outputs), voter by voter.
            Under soft voting with `flatten_transform=False`, shape (n_voters, n_rows, n_outputs).
        """
        self._check_fitted()
        source = self._votes(X, voters=np.arange(len(self.weights_)))
        if not (self._soft or source.multilabel):
            return source.gather(_codes, source.n_voters)
        votes = source.gather(Chunk.shares, source.n_voters * source.n_outputs)
        if self._soft and not self.flatten_transform:
            return votes.swapaxes(0, 1).copy()
        hard = not self._soft and np.array_equal(votes, votes > 0.5)
        votes = votes if votes.flags.owndata else votes.copy()  # it may be a view of X
        return votes.reshape(len(votes), -1).astype(int if hard else float, copy=False)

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
        adapter = self._adapter()
        if adapter.soft and not self.flatten_transform:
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
        width = len(adapter.classes) if adapter.soft or adapter.multilabel else 1
        suffixes = [f"_{i}" for i in range(width)] if width > 1 else [""]
        prefix = type(self).__name__.lower()
        names = [f"{prefix}_{name}{suffix}" for name in self.named_weights_ for suffix in suffixes]
        return np.array(names, dtype=object)

    def prune(self: Self) -> Self:
        """Return a fitted copy that holds only the voters that `predict` calls.

        Its predictions and certificates are the same, but `method="gaussian"` needs the whole
        pool. The two models share their fitted voters.

        Returns
        -------
        pruned : object
            The copy, whose `estimators` and `weights` list those voters alone.
        """
        called = self._called()
        voters = self._voters(called)
        models = {voter.name: voter.model for voter in voters}
        pruned = copy(self)
        shared = {
            "estimators",
            "estimators_",
            "named_estimators_",
            "cv",
            "memory",
            "_metadata_request",
        }
        own = {key: value for key, value in self.__dict__.items() if key not in shared}
        pruned.__dict__.update(deepcopy(own))
        pruned.estimators_ = list(models.values())
        pruned.named_estimators_ = Bunch(**models)
        pruned.weights_ = self.weights_[called]
        pruned._prior = self._prior[called]
        pruned.named_weights_ = Bunch(**{name: self.named_weights_[name] for name in models})
        pruned._voter_labels = [voter.labels for voter in voters]
        if pairs := named_pairs(self.estimators):
            kept = [i for i, (name, m) in enumerate(pairs) if name in models and not is_dropped(m)]
            twin = (lambda model: model) if is_prefit(self.cv) else clone
            pruned.estimators = [(pairs[i][0], twin(pairs[i][1])) for i in kept]
        if self.weights is not None:
            names = self._layout["names"] if self._layout else [name for name, _ in pairs]
            prior = np.asarray(in_order_of(self.weights, names, "weights"))
            if len(prior) == len(names):  # else it is pruned already
                pruned.weights = prior[np.isin(names, list(models))].tolist()
        return pruned

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        multilabel = self._adapter_type.multilabel
        tags.transformer_tags.preserves_dtype = []
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = multilabel
        tags.classifier_tags.multi_class = tags.target_tags.single_output = not multilabel
        return tags


def _all_right(rule: DecisionRule, chunk: Chunk) -> Array:
    return (rule.decisions(chunk) == chunk.y).reshape(len(chunk.y), -1).all(axis=1)


def _codes(chunk: Chunk) -> Array:
    block = chunk.block()
    if block.ndim == 2:
        return block.astype(int)
    return np.where(np.ptp(block, axis=2) <= TIE, -1, block.argmax(axis=2))
