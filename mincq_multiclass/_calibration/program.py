"""Fitting a calibration: choose its terms, lay out their features, and solve for the coefficients.

docs/theory.md states the convex program.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from .._table.dense import ClassCodes
from .._table.labelled import LabelledTable
from .._table.slots import Slots, saves_room
from .._table.table import HeldTable
from .._typing import Array
from .._validation import are_counts
from .absences import OwnRows, Tally
from .blas import one_blas_thread
from .calibration import Calibration
from .links import NEVER, link_for
from .objective import Batch, Objective
from .outages import learn_gamma
from .solver import solve
from .survey import Survey
from .terms import Term

# From this many votes, the solver works in float32.
_MANY_CELLS = 2**17
# Voters that give under this share of the votes seldom meet on a row.
_SPARSE_SHARE = 0.1
# Each batch reads every coefficient, so more classes must not make ever more batches.
_LEAST_BATCH_ROWS = 128


def calibrate(survey: Survey) -> Calibration:
    """Fit a calibration. With no labelled row, each coefficient is the centre of its penalty."""
    source = survey.source
    absences = survey.absences()
    terms = [term for kind in Term.kinds.values() for term in kind.choose(survey)]
    terms = [replace(term, coef=term.start(source.n_voters, source.n_outputs)) for term in terms]
    if not len(source.y):
        return Calibration([term.at_centre() for term in terms], absences)
    # NumPy and SciPy each have BLAS threads, which fight over these many small products.
    with one_blas_thread():
        calibration = Calibration(_learn_coefficients(survey, terms), absences)
        if survey.whole.table.may_have_gaps and absences.reliable.any():
            gamma = learn_gamma(source, survey.weights, calibration)
            calibration = replace(calibration, absences=replace(absences, gamma=gamma))
    return calibration


def _learn_coefficients(survey: Survey, terms: list[Term]) -> list[Term]:
    in_slots = _fits_in_slots(survey, terms)
    batches = _lay_out(survey, terms, in_slots)
    objective = Objective(terms, batches, link_for(survey.source.problem))
    # Hard votes of a sparse crowd, or on very many classes, are nearly orthogonal already.
    is_sparse = survey.coverage.mean() < _SPARSE_SHARE
    are_orthogonal = survey.consensus is not None and (is_sparse or not survey.mixes_classes)
    # Their shared terms are much alike, so a close fit of those alone would take many steps.
    return solve(objective, decorrelate=not are_orthogonal, rough_start=survey.all_hard)


def _fits_in_slots(survey: Survey, terms: list[Term]) -> bool:
    """Check that slots save room, and that every class without a vote has the same features."""
    source = survey.source
    if not saves_room(source.n_voters, source.n_outputs):
        return False
    if not all(term.fits_in_slots for term in terms):
        return False
    are_codes = isinstance(source.table.take(slice(1)).votes(), ClassCodes)
    if survey.classwise:  # a gap then gives each class a share of its own
        return survey.all_hard and are_codes and bool((survey.coverage == 1).all())
    return are_codes


def _lay_out(survey: Survey, terms: list[Term], in_slots: bool) -> list[Batch]:
    """Compute every term's features on the rows of `fit`, a chunk of rows at a time."""
    source = survey.source
    k = source.n_voters
    q = source.n_outputs
    absences = survey.absences()
    dtype: DTypeLike = np.float32 if len(source.y) * k * q >= _MANY_CELLS else np.float64
    are_repeats = are_counts(source.row_weights())

    def batch(chunk: LabelledTable, slots: Slots | None = None) -> Batch:
        own_rows = OwnRows.of(chunk.y, chunk.row_weights(), are_repeats)
        tally = Tally(chunk.table.held(), survey.weights, absences, own_rows, slots)
        designs = [term.design(tally, dtype) for term in terms]
        truth = chunk.problem.indicators(chunk.y, chunk.n_outputs)
        offset: Array | float = 0.0
        if chunk.targets.is_labelled is not None:  # a label that is missing is then never lost
            offset = np.where(chunk.targets.is_labelled.T, 0, NEVER)
        return Batch(designs, truth, chunk.row_weights().astype(dtype), offset)

    def batch_in_slots(chunk: LabelledTable) -> Batch:
        slots = Slots.of(chunk.table.votes().dense(), chunk.y)
        chunk = LabelledTable.of(HeldTable([slots.votes], chunk.problem), slots.truth, chunk.weight)
        # Each slot counts as often as it has classes.
        offset = np.where(slots.sizes > 0, np.log(np.maximum(slots.sizes, 1)), NEVER)
        return batch(chunk, slots)._replace(offset=np.ascontiguousarray(offset.T, dtype))

    if in_slots:
        return list(source.map(batch_in_slots, 16 * k))
    if survey.consensus is not None:
        return list(source.map(batch, 2 * (source.table.width + 4 * q), _LEAST_BATCH_ROWS))
    return list(source.map(batch, k * q if survey.classwise else 4 * q))
