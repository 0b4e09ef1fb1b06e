"""How far to trust each voter, learned from hard votes alone, with no label.

This is the Bayesian weighted average of Li, Rubinstein and Cohn (2019). With v_ij voter j's one-hot
vote on item i, and n_j its number of votes, the consensus z and the voters' weights w solve

    z_i = (μ + Σ_j w_j v_ij) / (1 + Σ_j w_j)        μ = the mean of z
    w_j = Q (15 + n_j) / (15 e + Σ_i ‖v_ij − z_i‖²)

where e grows with how much the voters disagree. An item is a row. For multi-label data it is one
label of a row, with two classes, and each label has its own μ. The 15 then counts rows, as it
does for classes. Counted in labels, it would let one of a row's few voters take all the weight.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from .._table.problems import MULTILABEL
from .._table.table import VoteTable
from .._table.votes import Entries, Votes
from .._typing import Array

# Each voter starts as if it had cast this many votes of the usual quality.
_PRIOR_VOTES = 15
_LEAST_DISTANCE = 0.001
_MAX_ROUNDS = 30
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Consensus:
    voter_weights: Array  # w, (k,)
    newcomer_weight: float  # the w of a voter with no vote
    mean: Array  # μ, (Q,); multi-label, the share of each label that says "present"

    def shares(self, votes: Votes) -> Array:
        """Compute the consensus z on some rows, (n, Q)."""
        totals = self.mean + votes.cast_sum(self.voter_weights)
        return totals / (1 + votes.cast_weight(self.voter_weights))


def learn_consensus(table: VoteTable, row_weights: Array, prior: Array) -> Consensus:
    """Learn from all the rows of a table of hard votes. The `prior`, (k,), multiplies w."""
    items = _Items(table, row_weights)
    n_classes = items.n_classes
    multipliers = prior / prior.mean()

    estimate = items.plain_shares()
    distances = items.distances(estimate)
    mean_distance = max(distances.sum() / items.n_votes.sum(), _LEAST_DISTANCE)
    usual_error = 4 * (1 - 1 / n_classes) * mean_distance

    prior_votes = _PRIOR_VOTES * items.n_groups
    weights = np.zeros(table.n_voters)
    for _ in range(_MAX_ROUNDS):
        before = weights
        precisions = (prior_votes + items.n_votes) / (prior_votes * usual_error + distances)
        weights = multipliers * n_classes * precisions
        estimate = items.weighted_shares(weights, items.mean(estimate))
        distances = items.distances(estimate)
        if np.allclose(weights, before, rtol=_TOLERANCE, atol=0):
            break

    mean = estimate.prior_mean[:, 1] if table.problem is MULTILABEL else estimate.prior_mean[0]
    return Consensus(weights, n_classes / usual_error, mean)


class _Estimate(NamedTuple):
    """The consensus as z = scale · (prior_mean + sums), with no number for a class with no vote."""

    prior_mean: Array  # (groups, classes)
    sums: Array  # for each cell
    scale: Array  # for each item; 0 where it has no vote


class _Items:
    """Votes on items. A *cell* is a class of an item that got a vote, and a *group* is a label."""

    def __init__(self, table: VoteTable, row_weights: Array) -> None:
        is_multilabel = table.problem is MULTILABEL
        self.n_groups = table.n_outputs if is_multilabel else 1
        self.n_classes = 2 if is_multilabel else table.n_outputs
        self.weights = row_weights.repeat(self.n_groups)
        self.groups = np.tile(np.arange(self.n_groups), table.n_rows)

        cells = []
        presences = []
        self.squares = np.zeros(table.n_voters)  # Σ_i ‖v_ij‖²
        names = []
        for rows in table.slices():
            votes = table.take(rows).votes()
            cast = _two_classes(votes) if is_multilabel else votes.entries
            first_item = rows.start * self.n_groups
            own_names, places = np.unique(
                cast.rows.astype(np.int64) * self.n_classes + cast.classes, return_inverse=True
            )
            names.append(own_names + first_item * self.n_classes)
            cells.append(_matrix(cast, places, len(own_names), table.n_voters))
            presences.append(_matrix(cast, cast.rows, votes.n_rows * self.n_groups, table.n_voters))
            squares = self.weights[first_item + cast.rows] * cast.shares**2
            self.squares += np.bincount(cast.voters, squares, table.n_voters)

        self.by_cell = vstack(cells, format="csr")  # each voter's share of each cell
        self.by_item = vstack(presences, format="csr")  # 1 where a voter voted on an item
        self.items, classes = np.divmod(np.concatenate(names), self.n_classes)  # of each cell
        self.places_in_mean = self.groups[self.items] * self.n_classes + classes
        self.n_votes = self.by_item.T @ self.weights

    def plain_shares(self) -> _Estimate:
        ones = np.ones(len(self.n_votes))
        counts = self.by_item @ ones
        scale = np.divide(1, counts, out=np.zeros(len(counts)), where=counts > 0)
        return _Estimate(np.zeros((self.n_groups, self.n_classes)), self.by_cell @ ones, scale)

    def weighted_shares(self, weights: Array, mean: Array) -> _Estimate:
        totals = self.by_item @ weights
        return _Estimate(mean, self.by_cell @ weights, (totals > 0) / (1 + totals))

    def mean(self, z: _Estimate) -> Array:
        """Average the consensus over the items of each group that have a vote."""
        scaled = self.weights * z.scale
        totals = z.prior_mean * np.bincount(self.groups, scaled)[:, None]
        sums = np.bincount(self.places_in_mean, scaled[self.items] * z.sums, totals.size)
        totals += sums.reshape(totals.shape)
        totals[~totals.any(axis=1)] = 1  # a label on which nobody voted
        return totals / totals.sum(axis=1, keepdims=True)

    def distances(self, z: _Estimate) -> Array:
        """Compute Σ_i ‖v_ij − z_i‖² for each voter, as Σ ‖v‖² − 2 v·z + ‖z‖²."""
        means = z.prior_mean.ravel()[self.places_in_mean]
        on_cells = (means + z.sums) * z.scale[self.items]
        products = self.by_cell.T @ (self.weights[self.items] * on_cells)
        norms = np.square(z.prior_mean).sum(axis=1)[self.groups]
        norms += np.bincount(self.items, z.sums * (2 * means + z.sums), len(norms))
        return self.squares - 2 * products + self.by_item.T @ (self.weights * z.scale**2 * norms)


def _two_classes(votes: Votes) -> Entries:
    """List votes on labels as votes on items, for the classes "absent" and "present"."""
    rows, voters, labels, shares = votes.entries
    items = rows.astype(np.int64) * votes.n_outputs + labels
    by_class = np.array([1 - shares, shares])
    classes, places = np.nonzero(by_class)
    return Entries(items[places], voters[places], classes, by_class[classes, places])


def _matrix(cast: Entries, rows: Array, n_rows: int, n_voters: int) -> csr_array:
    indices = rows.astype(np.int32), cast.voters.astype(np.int32)
    return csr_array((cast.shares.astype(np.float64), indices), (n_rows, n_voters))
