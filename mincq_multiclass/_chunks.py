"""Row chunks, which keep temporary arrays small whatever the number of rows."""

import math

import numpy as np

from ._typing import Array

# 1 MB of float64, so that several passes over a chunk run in the processor's cache.
CACHE_CELLS = 2**17
# No chunk holds more numbers than this (16 MB), unless one row does.
MAX_CELLS = 2**21


def row_chunks(n_rows: int, width: int, cells: int = CACHE_CELLS) -> list[slice]:
    """Cut rows of `width` numbers into even slices of at most `cells` numbers, or of one row."""
    max_rows = max(1, cells // max(1, width))
    n_chunks = max(1, math.ceil(n_rows / max_rows))
    return [slice(i * n_rows // n_chunks, (i + 1) * n_rows // n_chunks) for i in range(n_chunks)]


def take_optional(values: Array | None, rows: slice | Array) -> Array | None:
    """Take rows of an array that is optional, such as the sample weights."""
    return None if values is None else values[rows]


def spread(values: Array, places: Array, size: int, fill: float = 0, axis: int = 0) -> Array:
    """Put the values of some voters at their places among `size` voters. The others get `fill`."""
    shape = list(values.shape)
    shape[axis] = size
    result = np.full(shape, fill, values.dtype)
    result.swapaxes(0, axis)[places] = values.swapaxes(0, axis)
    return result


def expand_runs(starts: Array, counts: Array) -> tuple[Array, Array]:
    """List the places of runs that have these starts and lengths, and the run of each place."""
    runs = np.arange(len(starts)).repeat(counts)
    run_offsets = np.cumsum(counts) - counts
    places_in_run = np.arange(len(runs)) - run_offsets[runs]
    return starts[runs] + places_in_run, runs


def weights_by_cell(weight: Array, shape: tuple[int, ...]) -> Array:
    """Give each cell of a table, (n, L), its weight. `weight` is by row, (n,), or by cell."""
    return np.broadcast_to(weight[:, None] if weight.ndim == 1 else weight, shape)
