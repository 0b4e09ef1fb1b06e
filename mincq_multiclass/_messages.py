"""Parts of warnings and errors: lists that are cut short, and the name of the voter at fault."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_MOST_ITEMS = 20


def listed(values: Iterable[object]) -> str:
    """Write the first values as a list, and the number of the others."""
    items = list(values)
    return f"{items[:_MOST_ITEMS]}{_the_rest(len(items))}"


def joined(phrases: Iterable[str]) -> str:
    """Write the first phrases with commas between them, and the number of the others."""
    items = list(phrases)
    return ", ".join(items[:_MOST_ITEMS]) + _the_rest(len(items))


def _the_rest(n_items: int) -> str:
    return f" and {n_items - _MOST_ITEMS} more" if n_items > _MOST_ITEMS else ""


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Put the voter's name in front of any error's message, and keep the error's type."""
    try:
        yield
    except Exception as error:
        if error.args and isinstance(error.args[0], str):
            error.args = (f"Voter {name!r}: {error.args[0]}", *error.args[1:])
        raise
