"""Each voter's confusion matrix, after Dawid and Skene (1979): its chance of each answer."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from .._table.labelled import LabelledTable
from .._table.votes import Votes
from .._typing import Array
from .absences import OwnRows, Tally
from .survey import Survey
from .terms import SharedTerm, Term

# The matrices are left out if they would hold more numbers than this.
_MAX_CELLS = 4_000_000


@dataclass(frozen=True, kw_only=True)
class ConfusionEvidence(SharedTerm):
    """Log-likelihood of the votes that were cast, if the class is the true one.

    It comes from each voter's confusion matrix, after Dawid and Skene (1979).
    """

    mean_votes: float  # on a row of `fit`
    log_chances: Array  # (k, Q, Q): ln P_j(answer | class), by voter, answer and class
    totals: Array  # (k, Q): the denominators of those chances

    voter_axes: ClassVar = {"log_chances": 0, "totals": 0}

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        if not (can_count_confusions(survey) and survey.source.n_rows):
            return []
        return [replace(cls.counted(survey.source, survey.mean_votes), ridge=survey.shared_ridge)]

    @classmethod
    def counted(cls, source: LabelledTable, mean_votes: float) -> "ConfusionEvidence":
        """Count each voter's confusions on these hard votes."""
        k = source.n_voters
        q = source.n_outputs

        def count(chunk: LabelledTable) -> Array:
            true_cells = np.arange(chunk.n_rows), chunk.y
            truth = csr_array((chunk.row_weights(), true_cells), (chunk.n_rows, q))
            return (chunk.table.votes().cast_matrix().T @ truth).toarray()

        parts = source.map(count, 4 * source.table.width, min_rows=q * q)
        counts = sum(parts, np.zeros((k * q, q))).reshape(k, q, q)
        totals = (counts + added_rows(q)).sum(axis=1)
        log_chances = log_chances_of(counts)
        return cls(mean_votes=mean_votes, log_chances=log_chances, totals=totals)

    def feature(self, tally: Tally) -> Array:
        evidence = tally.votes.cast_matrix() @ self.log_chances.reshape(-1, tally.table.n_outputs)
        if tally.own_rows is not None:
            y = tally.own_rows.y
            evidence[np.arange(len(y)), y] += self._leaving_out(tally.votes, tally.own_rows)
        return evidence.T / self.mean_votes

    def rise(self, weights: Array) -> Array:
        return self.coef * mean_lead(self.log_chances) / self.mean_votes

    def with_late_voters(self, late: Array) -> Term:
        uncounted = uncounted_log_chances(self.totals.shape[1])
        return replace(self, log_chances=np.where(late[:, None, None], uncounted, self.log_chances))

    def _leaving_out(self, votes: Votes, own_rows: OwnRows) -> Array:
        """Compute how the evidence for each row's true class changes without that row, (n,)."""
        y, left_out = own_rows
        rows, voters, answers, shares = votes.entries
        truths = y[rows]
        totals = self.totals[voters, truths]
        chances = np.exp(self.log_chances[voters, answers, truths])
        ratios = (totals - left_out[rows] * shares / chances) / (totals - left_out[rows])
        return np.bincount(rows, shares * np.log(ratios), len(y))


def can_count_confusions(survey: Survey) -> bool:
    n_cells = survey.pool_size * survey.source.n_outputs**2
    return survey.all_hard and survey.mixes_classes and n_cells <= _MAX_CELLS


def added_rows(n_classes: int) -> Array:
    """Start each class with two rows: one that is answered rightly, and one at random."""
    return np.eye(n_classes) + 1 / n_classes


def log_chances_of(counts: Array) -> Array:
    """Turn counts by voter, answer and class into ln P_j(answer | class), (k, Q, Q)."""
    smoothed = counts + added_rows(counts.shape[1])
    return np.log(smoothed / smoothed.sum(axis=1, keepdims=True))


def uncounted_log_chances(n_classes: int) -> Array:
    """Compute ln P(answer | class), (Q, Q), for a voter of which nothing has been counted."""
    return np.log(added_rows(n_classes) / 2)


def mean_lead(log_chances: Array) -> Array:
    """Compute how much more a vote for a class adds to it than a vote for another does, (k, Q)."""
    right = log_chances.diagonal(axis1=1, axis2=2)
    mean_wrong = (log_chances.sum(axis=1) - right) / (right.shape[1] - 1)
    return right - mean_wrong
