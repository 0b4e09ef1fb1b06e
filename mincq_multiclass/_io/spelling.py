"""Telling a voter that often gives no vote from one whose answers cannot be read."""

from collections.abc import Hashable, Sequence
from typing import Any

from .._messages import listed
from .._typing import Array

# Fewer rows than this say too little about a voter's spelling, unless they are those of `fit`.
TELLING_ROWS = 20


def is_mostly_unknown(n_unknown: Any, n_given: Any, n_rows: int, in_fit: bool) -> Array:
    """Mark the voters that have enough answers to tell that most cannot be read."""
    has_enough = 2 * n_given >= min(n_rows, TELLING_ROWS)
    return (2 * n_unknown > n_given) & has_enough & (in_fit or n_rows >= TELLING_ROWS)


def refuse_spellings(unknown: Sequence[Hashable], expected: str) -> None:
    """Refuse several spellings. A single one is a mark for no vote."""
    if len(unknown) > 1:
        raise ValueError(
            f"Most of its answers cannot be read, such as {listed(unknown[:3])}. Spell them as in"
            f" y, or mark those that are no vote as None: {expected}"
        )
