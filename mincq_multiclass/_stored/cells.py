"""Reading the cells of stored predictions: answers as people type them, and numbers as text."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from .._names import as_number
from .._typing import Array
from .._voters.labels import find_codes, is_missing

# Ways to compare an answer with a label. One that makes two labels alike is not used.
_SPELLINGS: list[Callable[[str], Hashable]] = [
    str.strip,
    lambda text: text.strip().casefold(),
    as_number,
]
# Some libraries write probabilities a little above 1, and float32 can round one below 0.
LEAST_PROBABILITY = -1e-6
MOST_PROBABILITY = 1.01


class Cells(NamedTuple):
    values: Array
    strays: list[Hashable]  # the distinct cells that were not missing, and could not be read


def read_answers(answers: Array, classes: Array) -> Cells:
    """Class codes, with -1 for an answer that is missing or is no label."""
    codes = find_codes(classes, answers).astype(np.min_scalar_type(-len(classes)))
    unread = codes < 0
    if answers.dtype.kind in "fmM":
        unread &= ~np.isnan(answers)
    cells = answers[unread].tolist()
    distinct = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    if not distinct:
        return Cells(codes, [])
    found: dict[Hashable, int] = {}
    for spelling in _SPELLINGS:
        index = {spelling(str(label)): code for code, label in enumerate(classes.tolist())}
        if len(index) < len(classes) or None in index:
            continue
        for cell in distinct:
            if (code := index.get(spelling(str(cell)))) is not None:
                found.setdefault(cell, code)
    codes[unread] = [found.get(cell, -1) for cell in cells]
    return Cells(codes, [cell for cell in distinct if cell not in found])


def read_numbers(cells: Array) -> Cells:
    """Numbers as they are, and text as floats, with NaN for what is missing or is no number."""
    if cells.dtype.kind in "biuf":
        return Cells(cells, [])
    if cells.dtype.kind not in "OUT":
        raise ValueError(f"Probabilities must be numbers. Their dtype is {cells.dtype}.")
    flat = cells.ravel().tolist()
    numbers = np.array([as_number(str(cell)) for cell in flat], dtype=np.float64)
    unread = [flat[i] for i in np.flatnonzero(np.isnan(numbers)) if not is_missing(flat[i])]
    return Cells(numbers.reshape(cells.shape), list(dict.fromkeys(map(str, unread))))


def holds_fractions(cells: Array, classes: Array) -> bool:
    """Whether a column holds fractions that are no labels: any of numbers, or most of text."""
    if cells.dtype.kind == "f":
        fractions = cells[np.floor(cells) < cells]
        are_text = classes.dtype.kind in "OUT"
        if are_text and len(fractions):
            return bool(read_answers(fractions[:100], classes).strays)
        return len(fractions) > 0
    if cells.dtype.kind not in "OUT":
        return False
    is_label = read_answers(cells, classes).values >= 0
    if 2 * np.count_nonzero(is_label) >= len(cells):
        return False
    others = cells[~is_label].tolist()
    numbers = [as_number(str(cell)) for cell in others if not is_missing(cell)]
    n_fractions = sum(number is not None and number % 1 != 0 for number in numbers)
    return n_fractions > max(int(is_label.sum()), numbers.count(None))


def check_range(probabilities: Array) -> None:
    given = probabilities[~np.isnan(probabilities)]
    if len(given) and (given.min() < LEAST_PROBABILITY or given.max() > MOST_PROBABILITY):
        raise ValueError(
            f"Probabilities must lie in [0, 1]; got {given.min():g} to {given.max():g}."
        )
