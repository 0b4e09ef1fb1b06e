"""Stored predictions during `fit`: a pool whose voters are all fitted."""

import numpy as np

from .._io.stored import StoredTable
from .._messages import listed
from .._table.labelled import LabelledTable
from .._table.table import VoteTable
from .._table.targets import Targets
from .._typing import Array
from .._warnings import warn
from .adapter import VoterAdapter
from .learner import Learner
from .pool import HeldOut
from .voter import Voter


class StoredPool:
    def __init__(self, table: StoredTable, targets: Targets, adapter: VoterAdapter) -> None:
        self.votes = table
        self.layout = table.layout
        self.adapter = adapter
        self.y = targets.y
        self.weight = targets.weight
        self.voters = [Voter(name, "precomputed", frozen=True) for name in table.names]
        self._silent = np.isin(table.names, table.layout.silent)
        self._unread = np.arange(table.n_voters)

    def voting(self, voter_indices: Array) -> Array:
        names = [self.voters[j].name for j in voter_indices if self._silent[j]]
        if len(names) == len(voter_indices):
            raise ValueError(f"Voter {names[0]!r} has no valid answer: all votes are missing.")
        if names:
            warn(
                f"The voters {listed(names)} have no vote on any of these rows, and get weight 0."
                f" That is {len(names)} of {len(voter_indices)}. Their later votes count only under"
                " classwise calibration of hard votes, and not if max_voters is under the number"
                " of voters."
            )
        return voter_indices[~self._silent[voter_indices]]

    def coverage(self, voter_indices: Array) -> Array:
        if len(voter_indices) == 0:
            return np.empty(0)
        return self.votes.select(voter_indices).coverage(Targets(self.y, self.weight).row_weights())

    def held_out_votes(self, learner: Learner) -> HeldOut:
        voter_indices = learner.voter_indices
        self._unread = np.setdiff1d(self._unread, voter_indices)
        source = LabelledTable.of(self.votes.select(voter_indices), self.y, self.weight)
        return HeldOut(source, voter_indices, len(self.y))

    def refit(self, voter_indices: Array) -> list[Voter]:
        if len(self._unread):  # votes that nothing is learned from must be valid too
            self.votes.select(self._unread).check()
        return [self.voters[j] for j in voter_indices]

    def rows(self, voter_indices: Array) -> VoteTable:
        return self.votes.select(voter_indices)
