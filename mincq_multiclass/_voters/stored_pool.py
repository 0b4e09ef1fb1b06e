"""Stored predictions during `fit`: a pool whose voters are all fitted."""

from functools import cached_property

import numpy as np

from .._io.stored import StoredTable
from .._table.labelled import LabelledTable
from .._table.table import VoteTable
from .._table.targets import Targets
from .._typing import Array
from .adapter import VoterAdapter
from .learner import Learner
from .pool import HeldOut
from .voter import Voter


class StoredPool:
    def __init__(self, table: StoredTable, targets: Targets, adapter: VoterAdapter) -> None:
        self.votes = table
        self.layout = table.layout
        self.adapter = adapter
        self.targets = targets
        self.y = targets.y
        self.weight = targets.weight
        self.voters = [Voter(name, "precomputed", frozen=True) for name in table.names]
        self._silent = np.isin(table.names, table.layout.silent)
        self._unread = np.arange(table.n_voters)

    @cached_property
    def has_hard_votes(self) -> bool:
        whole = LabelledTable(self.votes, self.targets).without_weightless_rows()
        return bool(whole.table.hard_voters().all())

    def voting(self, voter_indices: Array) -> Array:
        if self._silent[voter_indices].all():
            name = self.voters[voter_indices[0]].name
            raise ValueError(f"Voter {name!r} has no valid answer: all votes are missing.")
        return voter_indices[~self._silent[voter_indices]]

    def held_out_votes(self, learner: Learner) -> HeldOut:
        voter_indices = learner.voter_indices
        self._unread = np.setdiff1d(self._unread, voter_indices)
        source = LabelledTable(self.votes.select(voter_indices), self.targets)
        return HeldOut(source, voter_indices, int(self.targets.has_label().sum()))

    def refit(self, voter_indices: Array) -> list[Voter]:
        if len(self._unread):  # votes that nothing is learned from must be valid too
            self.votes.select(self._unread).check()
        return [self.voters[j] for j in voter_indices]

    def rows(self, voter_indices: Array) -> VoteTable:
        return self.votes.select(voter_indices)
