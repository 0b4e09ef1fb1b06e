"""The one rule for names: what has a name is matched by name, and never silently by position.

`pair_names` applies the rule to columns and the labels that they stand for. docs/stored.md
explains it to users.
"""

import math
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ._typing import Array
from ._warnings import warn

Names = Sequence[Hashable]
Spelling = Callable[[str], str]

# Ways to compare names, strictest first. One that makes two labels alike is not used.
_SPELLINGS: list[Spelling] = [
    str,
    str.casefold,
    lambda text: "".join(text.casefold().split()),
    lambda text: re.sub(r"[\s_]", "", text.casefold()),
    lambda text: re.sub(r"[\W_]", "", text),
    lambda text: re.sub(r"[\W_]", "", text.casefold()),
]
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
# The prefix and suffix are sought in this many of the first names, as one may be misspelt.
_NAMES_SEARCHED = 3


class Pairing(NamedTuple):
    """For each name, the position of its label, or -1 if it names none."""

    positions: Array
    by_number: bool = False  # the names are not the labels, but count them from 0 or 1

    @property
    def is_complete(self) -> bool:
        return bool((self.positions >= 0).all())

    @property
    def is_empty(self) -> bool:
        return bool((self.positions < 0).all())

    def unmatched(self, names: Names) -> list[Hashable]:
        return [names[i] for i in np.flatnonzero(self.positions < 0).tolist()]


def pair_names(names: Names, labels: Names) -> Pairing:
    """Pair each name with a different label; failing that, pair as many as can be."""
    best = np.full(len(names), -1)
    for positions in _candidate_pairings(names, labels):
        if (positions >= 0).all():
            return Pairing(positions)
        if np.count_nonzero(positions >= 0) > np.count_nonzero(best >= 0):
            best = positions
    if len(names) != len(labels):
        return Pairing(best)
    for first in 0, 1:
        for positions in _candidate_pairings(names, range(first, first + len(labels))):
            if (positions >= 0).all():
                return Pairing(positions, by_number=True)
    by_ends = _pair_by_ends(names, labels)
    return Pairing(best if by_ends is None else by_ends)


def pair_alike(names: Names, others: Names) -> Pairing:
    """Pair two lists of names, each of which may have its own prefix and suffix."""
    pairing = pair_names(names, others)
    are_bare_numbers = all(as_number(str(name)) is not None for name in names)
    is_settled = pairing.is_complete and (are_bare_numbers or not pairing.by_number)
    if is_settled or len(names) != len(others):
        return pairing
    reverse = pair_names(others, names)
    if reverse.is_complete and not reverse.by_number:
        return Pairing(np.argsort(reverse.positions))
    by_stem = _look_up(_stems(names), _index(_stems(others)))
    if len(names) > 1 and (by_stem >= 0).all():
        return Pairing(by_stem)
    return pairing


def order_of(names: Names, wanted: Names, owner: str, *, strict: bool = True) -> Array:
    """Where each wanted name stands among `names`, which must be the same but for order.

    Unless `strict`, names that match nothing at all keep their order, with a warning.
    """
    pairing = pair_alike(names, wanted)
    if len(names) == len(wanted) and pairing.is_complete:
        return np.argsort(pairing.positions)
    if len(names) == len(wanted) and pairing.is_empty and not strict:
        warn_of_positions(names, wanted, owner)
        return np.arange(len(names))
    raise ValueError(
        f"The names in {owner} are matched by name, and must be {list(wanted)[:20]} in some order;"
        f" got {list(names)[:20]}, of which {pairing.unmatched(names)[:20]} match none."
    )


def warn_of_positions(names: Names, labels: Names, owner: str) -> None:
    shown = zip(names[:20], labels[:20], strict=True)
    pairs = ", ".join(f"{name!r} as {label!r}" for name, label in shown)
    warn(f"The names in {owner} could not be matched, and are read by position: {pairs}.")


def as_number(text: str) -> float | None:
    """The number that a CSV file would have written as this text, if any."""
    text = text.strip().casefold()
    if text in ("false", "true"):
        return int(text == "true")
    if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _candidate_pairings(names: Names, labels: Names) -> Iterator[Array]:
    """The names as they are, and then without one prefix and one suffix, shortest first."""
    name_texts = [str(name) for name in names]
    label_texts = [str(label) for label in labels]
    yield _look_up(names, _index(labels))
    numbers = [as_number(text) for text in label_texts]
    are_text = all(isinstance(label, str) for label in labels)
    are_numbers = None not in numbers
    spellings = _SPELLINGS[:1] if are_numbers and not are_text else _SPELLINGS
    for spelling in spellings:
        index = _index([spelling(text) for text in label_texts])
        yield from _without_affixes([spelling(text) for text in name_texts], index, str)
    if are_numbers:
        yield from _without_affixes(name_texts, _index(numbers), as_number)


def _without_affixes(
    texts: list[str], index: dict[Hashable, int], key: Callable[[str], Hashable]
) -> Iterator[Array]:
    affixes = {("", "")}
    for text in texts[:_NAMES_SEARCHED]:
        for start in range(len(text)):
            for stop in range(start + 1, len(text) + 1):
                if key(text[start:stop]) in index:
                    affixes.add((text[:start], text[stop:]))
    for prefix, suffix in sorted(affixes, key=lambda pair: (len("".join(pair)), pair)):
        fits = [text.startswith(prefix) and text.endswith(suffix) for text in texts]
        stems = [key(text.removeprefix(prefix).removesuffix(suffix)) for text in texts]
        positions = np.where(fits, _look_up(stems, index), -1)
        # A label inside a single name may be chance, as the "a" in "apple" is.
        if all(fits) or np.count_nonzero(positions >= 0) > 1:
            yield positions


def _pair_by_ends(names: Names, labels: Names) -> Array | None:
    """Pair names such as "0_cat" and "1_dog", which each end, or begin, with their label."""
    label_texts = [str(label) for label in labels]
    longest_first = sorted(label_texts, key=len, reverse=True)
    for holds in str.endswith, str.startswith:
        found = [next((c for c in longest_first if holds(str(name), c)), None) for name in names]
        if set(found) == set(label_texts):
            return _look_up(found, _index(label_texts))
    return None


def _stems(names: Names) -> list[str]:
    """The names without all that they share at either end."""
    texts = [_SPELLINGS[-1](str(name)) for name in names]
    start = _shared_length(texts)
    texts = [text[start:] for text in texts]
    end = _shared_length([text[::-1] for text in texts])
    return [text[: len(text) - end] for text in texts]


def _shared_length(texts: list[str]) -> int:
    """How many first characters all the texts share."""
    columns = zip(*texts, strict=False)
    return sum(1 for _ in takewhile(lambda letters: len(set(letters)) == 1, columns))


def _index(keys: Names) -> dict[Hashable, int]:
    """Each key's position; nothing if two keys are alike."""
    index = {key: position for position, key in enumerate(keys)}
    return index if len(index) == len(keys) else {}


def _look_up(keys: Names, index: dict[Hashable, int]) -> Array:
    """Each key's position, or -1 if it has none or shares it with another key."""
    positions = np.array([index.get(key, -1) for key in keys], dtype=np.intp)
    counts = np.bincount(positions + 1)
    return np.where(counts[positions + 1] > 1, -1, positions)
