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

from ._messages import joined, listed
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
_FEWEST_WITH_TWO_DIGITS = 10
NEGATIONS = {"no", "non", "not"}
_POLES = {"yes", "no", "positive", "negative", "pos", "neg", "good", "bad", "high", "low"}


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
        numbered = _complete_pairing(names, range(first, first + len(labels)))
        if numbered is not None:
            return Pairing(numbered, by_number=True)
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
        warn_of_doubts(names, wanted, pairing, owner)
        return np.argsort(pairing.positions)
    if len(names) == len(wanted) and pairing.is_empty and not strict:
        warn_of_positions(names, wanted, owner)
        return np.arange(len(names))
    raise ValueError(
        f"The names in {owner} are matched by name, and must be {listed(wanted)} in some order;"
        f" got {listed(names)}, of which {listed(pairing.unmatched(names))} match none."
    )


def lenient_order_of(names: Names, labels: Names, pairing: Pairing, owner: str) -> Array:
    """Where each label stands among as many names. Those that match none share out the rest."""
    if pairing.is_complete:
        warn_of_doubts(names, labels, pairing, owner)
        return np.argsort(pairing.positions)
    if pairing.is_empty:
        if not are_positions(labels, names):
            warn_of_positions(names, labels, owner)
        return np.arange(len(names))
    positions = pairing.positions.copy()
    positions[positions < 0] = np.setdiff1d(np.arange(len(labels)), positions)
    warn(
        f"Of the names in {owner}, {listed(pairing.unmatched(names))} match none of"
        f" {listed(labels)}. The others are matched by name, and these by position among what"
        f" is left: {_pairs(names, [labels[p] for p in positions])}."
    )
    return np.argsort(positions)


def are_positions(labels: Names, names: Names) -> bool:
    """Whether the labels are codes, as `LabelEncoder` gives, that count these unmatched names.

    Two labels 0 and 1 more often mean no and yes, and so may codes beside names of that kind.
    """
    words = {word for name in names for word in words_of(name)}
    return len(labels) > 2 and list(labels) == list(range(len(labels))) and not words & _POLES


def warn_of_positions(names: Names, labels: Names, owner: str) -> None:
    pairs = _pairs(names, labels)
    warn(f"The names in {owner} could not be matched, and are read by position: {pairs}.")


def warn_of_doubts(names: Names, labels: Names, pairing: Pairing, owner: str) -> None:
    """Show a complete pairing, if the names could well mean another."""
    if list(names) == list(labels):
        return
    paired = [labels[position] for position in pairing.positions]
    negated = [_negates(a, b) or _negates(b, a) for a, b in zip(names, paired, strict=True)]
    # Beside a number, as in "0_no" and "1_yes", one negation only says what the class is.
    are_numbers = pairing.by_number or all(as_number(str(label)) is not None for label in labels)
    if all(negated) if are_numbers else any(negated):
        warn(
            f"The names in {owner} seem to negate what they are matched with:"
            f" {_pairs(names, paired)}. If they mean the opposite, turn the values round;"
            " otherwise rename them."
        )
    elif _has_second_reading(names, labels, pairing):
        reading = "positions" if pairing.by_number else "labels"
        warn(
            f"The numbers in the names in {owner} could be labels, or positions among the labels"
            f" as they sort as text. They are read as {reading}: {_pairs(names, paired)}. To leave"
            " no doubt, name the columns by the labels, in their sorted order."
        )


def words_of(name: object) -> list[str]:
    """The words and numbers of a name, in lower case, with one spelling for each number."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    words = re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", spaced.casefold())
    numbers = [as_number(word) for word in words]
    pairs = zip(words, numbers, strict=True)
    return [word if number is None else str(number).removesuffix(".0") for word, number in pairs]


def as_number(text: str) -> float | None:
    """The number that a CSV file would have written as this text, if any."""
    text = text.strip().casefold()
    if text in ("false", "true"):
        return int(text == "true")
    if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        return None
    whole, _, decimals = text.partition(".")
    is_integer = whole.lstrip("+-").isdigit() and not decimals.strip("0")
    return int(whole) if is_integer else float(text)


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
    for label_texts in _ways_to_write(labels):
        longest_first = sorted(label_texts, key=len, reverse=True)
        for holds in str.endswith, str.startswith:
            found = [next((c for c in longest_first if holds(str(n), c)), None) for n in names]
            if set(found) == set(label_texts):
                return _look_up(found, _index(label_texts))
    return None


def _ways_to_write(labels: Names) -> Iterator[list[str]]:
    """The labels as text; and if they are whole numbers, also as in "1" and as in "1.0"."""
    texts = [str(label) for label in labels]
    yield texts
    numbers = [as_number(text) for text in texts]
    integers = [int(number) for number in numbers if number is not None and number % 1 == 0]
    if len(set(integers)) == len(labels):
        yield [f"{integer}" for integer in integers]
        yield [f"{integer}.0" for integer in integers]


def _negates(name: Hashable, label: Hashable) -> bool:
    """Whether the name adds a negation to the label, as "not_spam" and "nonspam" do to "spam"."""
    text = " ".join(words_of(name))
    letters = "".join(words_of(label))
    pattern = " ?".join(map(re.escape, letters))
    if found := list(re.finditer(pattern, text)):
        rests = [f"{text[: match.start()]} {text[match.end() :]}" for match in found]
        return any(NEGATIONS & set(rest.split()) for rest in rests)
    return bool(NEGATIONS & set(text.split())) and not NEGATIONS & set(words_of(label))


def _has_second_reading(names: Names, labels: Names, pairing: Pairing) -> bool:
    """Whether the numbers in the names give one pairing as positions, and another as labels.

    That happens where the labels are numbered text, since "10" sorts before "2".
    """
    texts = [label for label in labels if isinstance(label, str)]
    if len(names) != len(texts) or len(texts) < _FEWEST_WITH_TWO_DIGITS or texts != sorted(texts):
        return False
    for first in 0, 1:
        numbers = range(first, first + len(labels))
        as_positions = _complete_pairing(names, numbers)
        label_numbers = _complete_pairing(labels, numbers)
        if as_positions is None or label_numbers is None:
            continue
        as_labels = np.argsort(label_numbers)[as_positions]
        if np.array_equal(as_positions, as_labels):
            return False
        if pairing.by_number:
            return True
        # Names that spell out more of a label than its number, or follow the labels, are clear.
        are_bare = all(as_number(text) is not None for text in texts)
        follow_labels = _is_increasing(as_labels)
        are_shuffled_labels = set(names) == set(labels) and not _is_increasing(as_positions)
        return are_bare and not follow_labels and not are_shuffled_labels
    return False


def _complete_pairing(names: Names, labels: Names) -> Array | None:
    return next((p for p in _candidate_pairings(names, labels) if (p >= 0).all()), None)


def _is_increasing(positions: Array) -> bool:
    return bool((np.diff(positions) > 0).all())


def _pairs(names: Names, labels: Names) -> str:
    pairs = zip(names, labels, strict=True)
    return joined(f"{name!r} as {label!r}" for name, label in pairs)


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
