"""Long lists in warnings and errors, which are cut short and say so."""

from collections.abc import Iterable

_MOST_ITEMS = 20


def listed(values: Iterable[object]) -> str:
    """The first values as a list, and the number of the others."""
    items = list(values)
    return f"{items[:_MOST_ITEMS]}{_the_rest(len(items))}"


def joined(phrases: Iterable[str]) -> str:
    """The first phrases with commas between them, and the number of the others."""
    items = list(phrases)
    return ", ".join(items[:_MOST_ITEMS]) + _the_rest(len(items))


def _the_rest(n_items: int) -> str:
    return f" and {n_items - _MOST_ITEMS} more" if n_items > _MOST_ITEMS else ""
