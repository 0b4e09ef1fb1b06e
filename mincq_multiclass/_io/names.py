"""Pairing the names of columns with the labels that they stand for."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.utils import Bunch

from .._messages import listed
from .._typing import Array
from .frames import column_names, to_array
from .keys import as_number, label_key
from .vocabulary import Vocabulary

Names = Sequence[Hashable]
# An affix ends at punctuation, or at a letter that a number follows.
_BOUNDARY = re.compile(r"^|$|(?<=[\W_])|(?=[\W_])|(?<=[^\W\d])(?=\d)")
# The names that pandas, polars and this package give to columns that have none.
_DEFAULT_NAME = re.compile(r"(?:x|column_)?(\d+)")


class Pairing(NamedTuple):
    codes: Array  # for each column, the position of its label
    by: Literal["name", "affix", "position", "sorting"]


def pair_columns(names: Names, labels: Names) -> Pairing | None:
    """Give each column another label: by its name, without a shared affix, or by its number."""
    for stems in stem_lists(names):
        codes = Vocabulary(labels).encode(stems).astype(np.intp)
        if ((codes >= 0) & (codes < len(labels))).all() and len(set(codes)) == len(codes):
            return Pairing(codes, "name" if stems is names else "affix")
    for stems in stem_lists(names):
        numbers = np.array([as_number(stem) for stem in stems])
        for first in 0, 1:
            if np.array_equal(np.sort(numbers), first + np.arange(len(labels))):
                return Pairing(numbers.astype(np.intp) - first, "position")
    return None


def pair_alike(names: Names, labels: Names, owner: str) -> Pairing:
    """Pair as many names as labels, where the labels may have an affix too, or refuse."""
    if len(names) != len(labels):
        raise unmatched_names(names, labels, owner)
    pairings = (pair_columns(names, stems) for stems in stem_lists(labels))
    found = [pairing for pairing in pairings if pairing is not None]
    if not found:
        raise unmatched_names(names, labels, owner)
    return next((pairing for pairing in found if pairing.by != "position"), found[0])


def stem_lists(names: Names) -> Iterator[Names]:
    """Yield the names, and then what is left of them without each affix that they all share."""
    yield names
    texts = [str(name) for name in names]
    n_first = _n_shared(texts)
    n_last = _n_shared([text[::-1] for text in texts])
    starts = [n for n in range(n_first + 1) if all(_BOUNDARY.match(t, n) for t in texts)]
    ends = [n for n in range(n_last + 1) if all(_BOUNDARY.match(t, len(t) - n) for t in texts)]
    for start in starts:
        for end in ends:
            stems = [text[start : len(text) - end] for text in texts]
            if (start or end) and all(stems):
                yield stems


def mentions(name: Hashable, label: Hashable) -> bool:
    """Tell whether a name holds the label, set off by punctuation, as "p_spam" holds "spam"."""
    return name is not None and any(
        label_key(stem) == label_key(label) for (stem,) in stem_lists([name])
    )


def unmatched_names(names: Names, labels: Names, owner: str) -> ValueError:
    codes = Vocabulary(labels).encode(names)
    unknown = [name for name, code in zip(names, codes, strict=True) if code >= len(labels)]
    renaming = f"{{{(unknown or names)[0]!r}: label, ...}}"
    return ValueError(
        f"The names in {owner} are matched with the labels {listed(labels)}, one each; got"
        f" {listed(names)}, of which {listed(unknown)} are none of them. Rename them, as with"
        f" frame.rename(columns={renaming}), and leave out any other column."
    )


def in_label_order(output: Any, labels: Names | None, owner: str) -> Any:
    """Put a model's output in the order of the labels, if it is a frame with named columns."""
    names = column_names(output)
    if names is None or labels is None or len(names) != len(labels):
        return output
    return to_array(output)[:, np.argsort(pair_alike(names, labels, owner).codes)]


def voter_key(name: Hashable) -> str:
    """Spell a voter's name for exact matching. The default names 0, x0 and column_0 are one."""
    found = _DEFAULT_NAME.fullmatch(str(name))
    return found[1] if found else str(name)


def _n_shared(texts: list[str]) -> int:
    """Count the first characters that all the texts share."""
    columns = zip(*texts, strict=False)
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, columns)))


def as_bunch(by_name: Mapping[str, Any]) -> Bunch:
    """Make a Bunch of any names. Its constructor cannot take the name "self"."""
    bunch = Bunch()
    bunch.update(by_name)
    return bunch
