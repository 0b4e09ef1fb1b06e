"""A fitted vote as one object: its voters, how to read them, its rule and its history.

The estimators make it afresh from their attributes. Prediction, pruning, certificates, plots and
export all work on it, and never on an estimator's private state.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._bounds.cbounds import Bounds, source_bounds
from ._chunks import spread
from ._decision.rule import DecisionRule
from ._io.rows import as_rows, check_same_rows
from ._table.labelled import LabelledTable
from ._table.table import VoteTable
from ._table.targets import Targets
from ._typing import Array
from ._voters.adapter import VoterAdapter
from ._voters.reader import Reader, StoredReader
from ._voters.voter import Voter


@dataclass(frozen=True)
class SeenRows:
    """Record of the rows of `fit`, for the guard. Pickles hold these fields as a dict."""

    hashes: Array  # of a sample of the rows, with their labels
    came_fitted: Array  # for each voter
    errors: Array  # each voter's error rate, on rows that it had not seen; NaN if unknown
    n_voted: int  # the number of those rows
    learned: bool  # whether anything was learned from them
    all_votes: bool  # whether the hashes are of `VoteTable.whole_sample`, or else of `sample`
    rounded: Array | None  # hashes of the same sample, rounded and without labels
    label_digest: str | None
    unlabelled: Array | None  # hashes of the same sample, exact and without labels
    ids: Array | None  # hashes of the same sample's ids, if it had any


@dataclass(frozen=True)
class History:
    """What a certificate must know about `fit`."""

    pool_size: int  # the voters with a positive prior, also those that were dropped
    n_chosen: int  # how many of them `max_voters` allowed
    trained_a_voter: bool
    fingerprint: str | None  # a digest of the rows, where `seen` has no hashes
    classes_from_y: bool  # whether y alone said which stored answers are classes
    prior_from_votes: bool  # whether a consensus of the rows gave the prior
    seen: SeenRows

    def select(self, voter_indices: Array) -> "History":
        came_fitted = self.seen.came_fitted[voter_indices]
        errors = self.seen.errors[voter_indices]
        return replace(self, seen=replace(self.seen, came_fitted=came_fitted, errors=errors))

    def padded(self, n_voters: int) -> "History":
        """Add voters that `fit` never saw."""
        came_fitted = np.pad(self.seen.came_fitted, (0, n_voters))
        errors = np.pad(self.seen.errors, (0, n_voters), constant_values=np.nan)
        return replace(self, seen=replace(self.seen, came_fitted=came_fitted, errors=errors))


@dataclass(frozen=True)
class Vote:
    """A voter has one number, its place in `voters`, and every array by voter follows that."""

    voters: list[Voter]
    prior: Array  # each voter's in the pool as it was before any were dropped
    pool_rule: DecisionRule
    adapter: VoterAdapter
    reader: Reader
    feature_names: Array | None
    history: History

    @property
    def classes(self) -> Array:
        return self.adapter.classes

    @property
    def names(self) -> list[str]:
        return [voter.name for voter in self.voters]

    @property
    def weights(self) -> Array:
        return self.pool_rule.weights

    @cached_property
    def called(self) -> Array:
        """Indices of the voters that `predict` calls."""
        return self.pool_rule.called(self.prior)

    @cached_property
    def rule(self) -> DecisionRule:
        """Rule for the votes that `read` gives, which are those of the called voters."""
        if len(self.called) == len(self.voters):
            return self.pool_rule
        return self.pool_rule.select(self.called)

    def subset(self, voter_indices: Array) -> "Vote":
        """Return the same vote with only these voters, among which are all that it calls."""
        return replace(
            self,
            voters=[self.voters[j] for j in voter_indices.tolist()],
            prior=self.prior[voter_indices],
            pool_rule=self.pool_rule.select(voter_indices),
            history=self.history.select(voter_indices),
        )

    def admitting(self, X: Any) -> "Vote":
        """Add the voters of X that `fit` never saw, if the rule can give them a part."""
        calibration = self.pool_rule.calibration
        keeps_all = self.history.n_chosen == self.history.pool_size
        reader = self.reader
        if not (calibration and calibration.reads_entries and keeps_all):
            return self
        if not isinstance(reader, StoredReader) or not (names := reader.layout.newcomers(X)):
            return self

        known = np.arange(len(self.voters))
        n_voters = len(known) + len(names)
        rule = self.pool_rule.spread(known, n_voters)
        return replace(
            self,
            voters=self.voters + [Voter(name, "precomputed") for name in names],
            prior=spread(self.prior, known, n_voters),
            pool_rule=rule.with_late_voters(np.arange(n_voters) >= len(known)),
            reader=StoredReader(reader.layout.with_newcomers(names)),
            history=self.history.padded(len(names)),
        )

    def pruned(self) -> "Vote":
        return self.subset(self.called)

    def read(self, X: Any, voter_indices: Array | None = None) -> VoteTable:
        """Read the votes on X of these voters, by default of those that are called."""
        return self._table(as_rows(X), voter_indices, for_predicting=True)

    def targets(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Targets:
        return self.reader.targets(self.adapter.coding, X, y, sample_weight)

    def read_labelled(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        voter_indices: Array | None = None,
    ) -> LabelledTable:
        X = as_rows(X)
        targets = self.targets(X, y, sample_weight)
        table = self._table(X, voter_indices, for_predicting=False)
        check_same_rows(range(table.n_rows), targets.y)
        return LabelledTable.of_complete_rows(table, targets)

    def probabilities(self, X: Any) -> Array:
        return np.ascontiguousarray(self._apply(DecisionRule.probabilities, X))

    def decisions(self, X: Any) -> Array:
        """Decide each row: a class code, or a mask of the labels that are present."""
        return self._apply(DecisionRule.decisions, X)

    def accuracy(self, source: LabelledTable) -> float:
        right = source.gather(partial(_all_right, self.rule), 4 * self.rule.width(source.table))
        return float(np.average(right, weights=source.weight))

    def bounds(self, source: LabelledTable, omega: float) -> Bounds:
        width = self.rule.width(source.table)
        return self.with_caveat(source_bounds(source, self.rule.probabilities, width, omega))

    def with_caveat(self, bounds: Bounds) -> Bounds:
        """Have bounds on the probabilities say so, where `predict` decides otherwise."""
        if self.rule.costs is not None:
            note = "these are for the most probable class, and not for predict"
            return replace(bounds, _note=note)
        if self.rule.cuts_at_half:
            return bounds
        return replace(bounds, _note="these are for the threshold 1/2, and not for predict")

    def _apply(self, method: Callable[[DecisionRule, VoteTable], Array], X: Any) -> Array:
        X = as_rows(X)
        vote = self.admitting(X)
        table = vote.read(X)
        return table.gather(partial(method, vote.rule), vote.rule.width(table))

    def _table(self, X: Any, voter_indices: Array | None, for_predicting: bool) -> VoteTable:
        if voter_indices is None:
            voter_indices = self.called
        voters = [self.voters[j] for j in voter_indices.tolist()]
        return self.reader.votes(self.adapter, voters, X, for_predicting)


def _all_right(rule: DecisionRule, chunk: LabelledTable) -> Array:
    return ~chunk.problem.row_losses(rule.decisions(chunk.table) != chunk.y, "subset")
