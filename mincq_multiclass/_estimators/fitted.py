"""A fitted vote: its state, and all that it answers from that state."""

from copy import copy, deepcopy
from dataclasses import replace
from itertools import compress
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._bounds.cbounds import Bounds
from .._compat import FORMAT, migrate
from .._decision.rule import DecisionRule
from .._docstrings import documented
from .._io.names import as_bunch
from .._io.numbers import check_distribution
from .._io.parameters import in_voter_order
from .._io.rows import as_rows
from .._table.shares import TIE
from .._table.table import VoteTable
from .._typing import Array
from .._vote import Vote
from .._voters.adapter import VoterAdapter
from .._voters.reader import LiveReader, Reader, StoredReader
from .._voters.voter import Voter, final_step, is_dropped, is_prefit, named_pairs
from .composition import PoolEstimator
from .record import FitRecord

Self = TypeVar("Self", bound="FittedVote")


class FittedVote(ClassifierMixin, TransformerMixin, PoolEstimator):
    _adapter_type: ClassVar[type[VoterAdapter]]

    weights: Any
    _record: FitRecord

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__() | {"_format": FORMAT}
        if "_record" in state:
            state |= state.pop("_record").flattened()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = migrate(state, self._adapter_type.multilabel)
        if "weights_" in state:
            state["_record"] = FitRecord.pop_from(state, self._adapter_type.multilabel)
        super().__setstate__(state)

    def _vote(self) -> Vote:
        """Make the vote afresh, so that it follows any change to the public attributes."""
        if "weights_" not in self.__dict__:  # check_is_fitted asks every voter for its tags
            check_is_fitted(self, "weights_")
        record, names = self._current_record()
        voters = [
            Voter(name, model, labels=labels)
            for name, model, labels in zip(
                names, self.estimators_, record.voter_labels, strict=True
            )
        ]
        costs = getattr(self, "cost_matrix_", None)
        rule = DecisionRule(
            weights=_as_distribution(in_voter_order(self.weights_, names, "weights_")),
            calibration=record.calibration,
            class_weights=record.class_weights,
            thresholds=getattr(self, "thresholds_", None),
            min_labels=record.min_labels,
            costs=None if costs is None else np.asarray(costs),
        )
        return Vote(
            voters=voters,
            prior=record.prior,
            pool_rule=rule,
            adapter=self._adapter_type(replace(record.coding, classes=self.classes_), record.soft),
            reader=self._reader(),
            feature_names=getattr(self, "feature_names_in_", None),
            history=record.history,
        )

    def _reader(self) -> Reader:
        if self._record.layout is None:
            feature_names = getattr(self, "feature_names_in_", None)
            return LiveReader(list(self.named_estimators_), self.n_jobs, feature_names)
        return StoredReader(self._record.layout)

    def _current_record(self) -> tuple[FitRecord, list[str]]:
        """Return the record and the names of `estimators_`, less any that a user has deleted."""
        record = self._record
        names = list(self.named_weights_)
        n_voters = len(self.estimators_)
        if n_voters == len(self.weights_) == len(record.prior):
            return record, names
        fitted = [self.named_estimators_[name] for name in self.named_weights_]
        places = {id(model): place for place, model in enumerate(fitted)}
        is_known = len(places) == len(fitted) and all(id(m) in places for m in self.estimators_)
        classwise = record.calibration is not None and record.calibration.classwise
        if n_voters == len(self.weights_) and is_known and not classwise:
            left = [places[id(model)] for model in self.estimators_]
            return record.select(np.array(left)), [names[place] for place in left]
        raise ValueError(
            f"estimators_ has {n_voters} voters and weights_ has {len(self.weights_)}, but fit"
            f" left {len(record.prior)}. To drop voters, use prune(), or fit with max_voters."
        )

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
        return self._vote().probabilities(X)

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
        X = as_rows(X)
        vote = self._vote().admitting(X)
        return vote.accuracy(vote.read_labelled(X, y, sample_weight))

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
        X = as_rows(X)
        vote = self._vote().admitting(X)
        return vote.bounds(vote.read_labelled(X, y, sample_weight), omega)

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
        vote = self._vote()
        soft = vote.adapter.soft
        source = vote.read(X, np.arange(len(vote.voters)))
        if not (soft or vote.adapter.multilabel):
            return source.gather(_choices, source.n_voters)
        votes = source.gather(VoteTable.shares, source.n_voters * source.n_outputs)
        if soft and not self.flatten_transform:
            return votes.swapaxes(0, 1).copy()
        hard = not soft and np.array_equal(votes, votes > 0.5)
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
        adapter = self._vote().adapter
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
        width = adapter.vote_width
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
        whole = self._vote()
        vote = whole.pruned()
        models = {voter.name: voter.model for voter in vote.voters}
        shared = {"estimators", "estimators_", "named_estimators_", "cv", "memory", "_record"}
        shared.add("_metadata_request")  # it may refer to this estimator, and so to its voters
        own = {key: value for key, value in self.__dict__.items() if key not in shared}
        pruned = copy(self)
        pruned.__dict__.update(deepcopy(own))
        pruned.estimators_ = list(models.values())
        pruned.named_estimators_ = as_bunch(models)
        pruned.weights_ = vote.weights
        pruned.named_weights_ = as_bunch(dict(zip(models, vote.weights.tolist(), strict=True)))
        record, _ = self._current_record()
        pruned._record = deepcopy(record.select(whole.called))
        pruned._keep_in_params(list(models), vote.reader.pool_names)
        return pruned

    def _keep_in_params(self, kept: list[str], pool_names: list[str]) -> None:
        """Leave only these voters in the parameters `estimators` and `weights`."""
        pairs = named_pairs(self.estimators)
        names = [name for name, _ in pairs] or pool_names
        is_kept = np.isin(names, kept)
        if pairs:
            is_kept &= [not is_dropped(model) for _, model in pairs]
            self.estimators = [
                (name, model if is_prefit(self.cv) else clone(model))
                for name, model in compress(pairs, is_kept)
            ]
        if self.weights is not None and len(self.weights) == len(names):  # else pruned already
            prior = np.asarray(in_voter_order(self.weights, names, "weights"))
            self.weights = prior[is_kept].tolist()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        multilabel = self._adapter_type.multilabel
        tags.transformer_tags.preserves_dtype = []
        tags.classifier_tags.multi_label = multilabel
        tags.classifier_tags.multi_class = not multilabel
        tags.target_tags.multi_output = multilabel
        tags.target_tags.single_output = not multilabel
        return tags


def vote_of(estimator: object) -> Vote | None:
    """Return the vote of either fitted classifier, or of a pipeline or search that ends in one."""
    last = final_step(estimator)
    return last._vote() if isinstance(last, FittedVote) else None


def _as_distribution(given: ArrayLike) -> Array:
    """Scale the weights to sum to 1, which they may not if they were changed by hand."""
    weights = np.asarray(given)
    if abs(weights.sum() - 1) < TIE and weights.min() >= 0:
        return weights
    return check_distribution(weights, len(weights), "weights_")


def _choices(chunk: VoteTable) -> Array:
    return chunk.votes().dense().choices()
