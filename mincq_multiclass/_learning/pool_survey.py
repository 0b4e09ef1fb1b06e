"""What a calibration takes from the rows of `fit` before any coefficient is learned."""

from dataclasses import replace

import numpy as np

from .._theory.blocks import ClassCodes
from .._theory.chunk import Chunk
from .._theory.problems import Multiclass
from .._theory.sources import HeldVotes, LabelledVotes
from .._typing import Array
from .absences import can_be_down
from .calibration import Calibration
from .terms import ConfusionEvidence

# The confusion matrices are left out if they would hold more numbers than this.
_MAX_CONFUSION_CELLS = 4_000_000
# A cascade's stage may have only voters that never vote, and must not divide by zero.
_LEAST_PRESENCE = 1e-6


def hard_voters(source: LabelledVotes) -> Array:
    """Whether each voter's votes are all hard."""
    hard = np.ones(source.n_voters, bool)
    for own in source.map(lambda chunk: chunk.votes().hard_voters(), source.n_voters, dense=False):
        hard &= own
        if not hard.any():
            break
    return hard


def for_temperature(coverage: Array) -> Calibration:
    return Calibration(t=np.empty(0), reliable=can_be_down(coverage))


def for_classwise(
    source: LabelledVotes,
    weights: Array,
    coverage: Array,
    hard: Array,
    with_m: bool,
    pool_size: int,
) -> tuple[Calibration, LabelledVotes]:
    """Also return the votes, as class codes if they are all hard."""
    row_weights = source.row_weights()
    frequencies = source.problem.frequencies(source.y, row_weights, source.n_outputs, added=1)
    blank = replace(for_temperature(coverage), frequencies=frequencies)
    if not isinstance(source.problem, Multiclass):
        return blank, source
    presence = max(1 - float(weights @ (1 - coverage)), _LEAST_PRESENCE)
    blank = replace(blank, presence=presence, hard=hard)
    if not hard.all():
        return blank, source

    choices = np.concatenate(list(source.map(_compact_choices, source.n_voters, dense=False)))
    codes = ClassCodes.with_gaps(choices, source.n_outputs)
    mean_votes = max(float(coverage.sum()), _LEAST_PRESENCE)
    blank = replace(blank, mean_votes=mean_votes, centres_count=with_m)
    if with_m and pool_size * source.n_outputs**2 <= _MAX_CONFUSION_CELLS:
        evidence = ConfusionEvidence.counted(codes, source.y, row_weights, mean_votes)
        blank = replace(blank, log_chances=evidence.log_chances, totals=evidence.totals)
    return blank, replace(source, votes=HeldVotes(codes, source.problem))


def _compact_choices(chunk: Chunk) -> Array:
    return chunk.votes().choices().astype(np.min_scalar_type(-chunk.n_outputs))
