"""Terms from the consensus of hard votes, which is learned from all the rows, with no label.

Their penalty is centred above zero. With no label they alone decide, and each label moves them.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit, softmax

from .._table.votes import Votes
from .._typing import Array
from .._weights.consensus import Consensus
from .absences import Tally
from .confusions import (
    can_count_confusions,
    log_chances_of,
    mean_lead,
    uncounted_log_chances,
)
from .survey import Survey
from .terms import SharedTerm, Term

_CENTRE = 0.6
# ln(1 + 20 z) is ln(z + 0.05), up to a constant.
CONSENSUS_LOG_SCALE = 20


@dataclass(frozen=True, kw_only=True)
class ConsensusLog(SharedTerm):
    """ln(z + 0.05) of a class's share z of the consensus; for a label, less that of 1 − z."""

    voter_weights: Array  # (k,)
    newcomer_weight: float
    mean: Array  # (Q,), or (1,) where classes are too many to differ
    unit: float  # by which the link's logarithm falls short of that

    voter_axes: ClassVar = {"voter_weights": 0}
    fits_in_slots = True

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        consensus = survey.consensus
        if consensus is None:
            return []
        if survey.is_multiclass and not survey.mixes_classes:
            consensus = replace(consensus, mean=consensus.mean.mean(keepdims=True))
        unit = math.log1p(CONSENSUS_LOG_SCALE) * (1 if survey.is_multiclass else 2)
        return [cls(**vars(consensus), unit=unit, centre=_CENTRE, ridge=survey.shared_ridge)]

    def feature(self, tally: Tally) -> Array:
        shares = Consensus(self.voter_weights, self.newcomer_weight, self.mean).shares(tally.votes)
        return self.unit * tally.link.log(shares.T, CONSENSUS_LOG_SCALE)

    def rise(self, weights: Array) -> Array:
        return self.coef * self.unit * self.voter_weights[:, None] / (1 + self.voter_weights.sum())

    def with_late_voters(self, late: Array) -> Term:
        return replace(self, voter_weights=np.where(late, self.newcomer_weight, self.voter_weights))


@dataclass(frozen=True, kw_only=True)
class ConsensusEvidence(SharedTerm):
    """Log-probability of a class and of the votes, by confusions counted against the consensus."""

    mean_votes: float  # on a row of `fit`, and at least 1
    log_chances: Array  # (k, Q, Q): ln P_j(answer | class), by voter, answer and class
    log_shares: Array  # (Q,): of the classes

    voter_axes: ClassVar = {"log_chances": 0}

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        if survey.consensus is None or not can_count_confusions(survey):
            return []
        q = survey.source.n_outputs
        counts = np.zeros((survey.source.n_voters * q, q))
        totals = np.ones(q)
        for votes, row_weights in survey.all_votes():
            shares = survey.consensus.shares(votes)
            soft_labels = softmax(_sharpness(q) * shares, axis=1) * row_weights[:, None]
            counts += votes.cast_matrix().T @ soft_labels
            totals += _has_vote(votes)[:, 0] @ soft_labels
        term = cls(
            mean_votes=max(survey.coverage.sum(), 1),
            log_chances=log_chances_of(counts.reshape(-1, q, q)),
            log_shares=np.log(totals / totals.sum()),
            centre=_CENTRE,
            ridge=survey.shared_ridge,
        )
        return [term]

    def feature(self, tally: Tally) -> Array:
        evidence = tally.votes.cast_matrix() @ self.log_chances.reshape(-1, len(self.log_shares))
        return (evidence + self.log_shares).T / self.mean_votes

    def rise(self, weights: Array) -> Array:
        return self.coef * mean_lead(self.log_chances) / self.mean_votes

    def with_late_voters(self, late: Array) -> Term:
        uncounted = uncounted_log_chances(len(self.log_shares))
        return replace(self, log_chances=np.where(late[:, None, None], uncounted, self.log_chances))


@dataclass(frozen=True, kw_only=True)
class LabelEvidence(SharedTerm):
    """`ConsensusEvidence` for labels: the log odds that a label is present, given the votes."""

    mean_votes: float  # on a label of a row of `fit`, and at least 1
    log_ratios: Array  # (k, 2): what each voter's "absent" and its "present" add
    log_odds: Array  # (Q,): of each label, before any vote

    voter_axes: ClassVar = {"log_ratios": 0}

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        if survey.consensus is None or survey.is_multiclass:
            return []
        k = survey.source.n_voters
        counts = np.zeros((k, 2, 2))
        totals = np.ones((2, survey.source.n_outputs))
        for votes, row_weights in survey.all_votes():
            present = expit(_sharpness(2) * (2 * survey.consensus.shares(votes) - 1))
            soft_labels = np.array([1 - present, present]) * row_weights[:, None]
            totals += (soft_labels * _has_vote(votes)).sum(axis=1)
            rows, voters, labels, shares = votes.entries
            for answer, own_shares in enumerate([1 - shares, shares]):
                for truth, weights in enumerate(soft_labels[:, rows, labels]):
                    counts[:, answer, truth] += np.bincount(voters, own_shares * weights, k)
        term = cls(
            mean_votes=max(survey.coverage.sum(), 1),
            log_ratios=np.diff(log_chances_of(counts))[..., 0],
            log_odds=logit(totals[1] / totals.sum(axis=0)),
            centre=_CENTRE,
            ridge=survey.shared_ridge,
        )
        return [term]

    def feature(self, tally: Tally) -> Array:
        if_absent, if_present = self.log_ratios.T
        evidence = tally.votes.cast_sum(if_present - if_absent) + tally.votes.cast_weight(if_absent)
        return (evidence + self.log_odds).T / self.mean_votes

    def rise(self, weights: Array) -> Array:
        return self.coef * np.diff(self.log_ratios) / self.mean_votes

    def with_late_voters(self, late: Array) -> Term:
        uncounted = np.diff(uncounted_log_chances(2))[:, 0]
        return replace(self, log_ratios=np.where(late[:, None], uncounted, self.log_ratios))


def _sharpness(n_classes: int) -> float:
    """Return the factor by which the consensus becomes the scores of soft labels."""
    return 6 + math.log(n_classes)


def _has_vote(votes: Votes) -> Array:
    return votes.cast_weight(np.ones(votes.n_voters)) > 0
