"""Learning γ: how fast the scores should shrink as voters go down.

A voter that is down takes the others' vote, so one voter that is left alone is counted k times.
"""

import numpy as np
from scipy.interpolate import CubicSpline

from .._chunks import row_chunks
from .._table.labelled import LabelledTable
from .._table.table import HeldTable
from .._table.targets import Targets
from .._table.votes import Votes
from .._typing import Array
from .._validation import are_counts
from .absences import OwnRows, Tally
from .calibration import Calibration, shrink
from .links import NEVER

# The log loss is smooth in γ, so it is measured at these values and interpolated between them.
_GAMMAS = np.array([0.01, 0.1, 0.25, 0.45, 0.7, 1, 1.4, 2])
# Outages are simulated on about this many numbers, but on no more rows and no fewer than these.
_CELLS = 2**16
_MOST_ROWS = 2000
_LEAST_ROWS = 250
_CHUNK_SCORES = 2**15


def learn_gamma(source: LabelledTable, weights: Array, calibration: Calibration) -> float:
    """Find the γ with the least log loss where voters go down at a rate drawn for each row."""
    # 1. Draw the rows and their outages. A few rows are drawn several times.
    rng = np.random.default_rng(0)
    width = source.n_voters * source.n_outputs
    are_repeats = are_counts(source.row_weights())
    copies = source.row_weights().astype(int) if are_repeats else np.ones(len(source.y), int)
    n_copies = int(copies.sum())
    n_rows = min(int(np.clip(_CELLS // width, _LEAST_ROWS, _MOST_ROWS)), 4 * n_copies)
    drawn = np.resize(rng.choice(n_copies, min(n_rows, n_copies), replace=False), n_rows)
    rows = np.searchsorted(copies.cumsum(), drawn, side="right")
    votes = source.table.take(rows).votes()
    targets = source.targets.take(rows)
    y = targets.y
    row_weights = source.row_weights()[rows] / copies[rows]
    goes_down = rng.random((n_rows, source.n_voters)) < rng.random((n_rows, 1))
    silenced = goes_down[:, _ranks(votes, y)] & calibration.absences.reliable

    # 2. Measure the loss, a few rows at a time.
    losses = np.zeros(len(_GAMMAS))
    for part in row_chunks(n_rows, source.n_outputs, _CHUNK_SCORES):
        chunk = HeldTable([votes.take(part).without(silenced[part])], source.problem)
        own_rows = OwnRows(y[part], row_weights[part])
        tally = calibration.tally(chunk, weights, own_rows)
        if tally.has_outage:
            losses += _row_losses(calibration, tally, targets.take(part)) @ row_weights[part]

    # 3. Find the least. With a single voter, γ changes nothing.
    if np.allclose(losses, losses[0]):
        return 1.0
    gammas = np.arange(1, 201) / 100
    return float(gammas[CubicSpline(_GAMMAS, losses)(gammas).argmin()])


def _row_losses(calibration: Calibration, tally: Tally, targets: Targets) -> Array:
    """Compute the log loss for each of `_GAMMAS` and each row."""
    scores = calibration.sum_of_terms(tally)
    available = tally.available_influence()
    truth = tally.table.problem.indicators(targets.y, tally.table.n_outputs)
    shrunk = (shrink(scores, tally, available**gamma) for gamma in _GAMMAS)
    if targets.is_labelled is not None:
        shrunk = (np.where(targets.is_labelled.T, own, NEVER) for own in shrunk)
    return np.array([tally.link.loss(own, truth)[0] for own in shrunk])


def _ranks(votes: Votes, y: Array) -> Array:
    """Number the voters by their votes, so that the outages do not depend on their order."""
    agreement = votes.agreement(y).reshape(votes.n_rows, votes.n_voters, -1).sum(axis=2)
    keys = np.random.default_rng(1).random(votes.n_rows) @ agreement
    return np.argsort(np.argsort(keys, kind="stable"))
