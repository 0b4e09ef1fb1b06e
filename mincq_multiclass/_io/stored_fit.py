"""Reading the stored predictions and the y of `fit`, once, into a table and its targets."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._table.sparse import is_sparse_crowd
from .._table.targets import Targets
from .._typing import Array
from .class_reading import ClassReading
from .labels import Coding, LabelCoding
from .layout import Layout
from .long_votes import joint_output
from .outputs import WideTable
from .pairing_check import rows_to_check
from .reading import LabelReading, Reading
from .stored import StoredTable
from .targets import no_targets, targets_by_id, with_weights


def read_stored_in_fit(
    X: Any, y: Any, sample_weight: Any, coding: Coding
) -> tuple[StoredTable, Targets]:
    """Read all the voters. `coding` is that of y, to which the votes may add classes or names."""
    wide = WideTable(X)
    positions = list(range(len(wide.names)))
    if not positions:
        raise ValueError("X holds no voter's predictions.")
    if wide.long is None:
        outputs = dict(zip(wide.names, wide.read(positions), strict=True))
    else:
        outputs = joint_output(wide.long)
    n_rows = len(wide.long or next(iter(outputs.values())).cells)

    def read_targets(coding: Coding) -> Targets:
        if y is None:
            return with_weights(no_targets(coding, n_rows), X, sample_weight)
        targets = targets_by_id(coding, X, y, sample_weight)
        wide.check_rows(n_rows, len(targets))
        return targets

    layout = Layout(wide.names, named=wide.given_names is not None, long=wide.long is not None)
    if isinstance(coding, LabelCoding):
        reading: Reading = LabelReading(wide, outputs, layout, coding, read_targets)
    else:
        reading = ClassReading(wide, outputs, layout, coding, read_targets)
    table = reading.table()
    reading.check(table, rows_to_check(reading.targets))
    table.layout = with_coverage(table.layout, _coverage(table, reading.targets))
    return table, reading.targets


def with_coverage(layout: Layout, coverage: Array) -> Layout:
    """Record which voters never voted, or always did, from each one's share of the rows."""
    names = np.array(layout.names, dtype=object)
    return replace(
        layout,
        silent=names[coverage == 0].tolist(),
        always_voted=names[coverage == 1].tolist(),
        sparse=is_sparse_crowd(coverage),
    )


def _coverage(table: StoredTable, targets: Targets) -> Array:
    """Compute each voter's share of the rows that have weight."""
    is_counted = targets.row_weights() > 0
    coverage = np.ones(table.n_voters)
    if table.stored_votes is not None:
        presences = table.stored_votes.presences(is_counted * 1.0)
        coverage[table.is_held] = np.round(presences / is_counted.sum(), 12)
    for j, scores in enumerate(table.scores):
        if scores is not None and table.may_hold_nan:
            is_nan = np.isnan(scores.values).reshape(table.n_rows, -1)
            coverage[j] = 1 - is_nan[is_counted].all(axis=1).mean()
    return coverage
