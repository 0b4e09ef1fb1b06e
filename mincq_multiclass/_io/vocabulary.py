"""Numbering labels as people write them, by the one key."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._typing import Array
from .frames import as_cells, to_objects
from .keys import check_exact, is_missing, label_key

MISSING = -1


class Vocabulary:
    """Gives each class its position as a code, and each other label the next free code.

    Classes that share a key, such as "a" and "A", stay apart, and need their exact spelling.
    """

    def __init__(self, classes: Array | Sequence[Hashable], minus_one_is_missing: bool = False):
        self._classes = classes if isinstance(classes, np.ndarray) else as_cells(classes)
        self.labels: list[Any] = to_objects(self._classes).tolist()
        self.n_classes = len(self.labels)
        self._by_value = {label: code for code, label in enumerate(self.labels)}
        self._minus_one_is_missing = minus_one_is_missing
        self._by_key: dict[Hashable, int] = {}
        self._spellings: Counter[tuple[int, Any]] = Counter()  # of the labels that are no class

    def unknown(self, codes: Array) -> list[Any]:
        """List the distinct labels among these codes that are no class."""
        return [self.labels[code] for code in np.unique(codes[codes >= self.n_classes])]

    def usual_spellings(self) -> list[Any]:
        """List the labels by their codes, each as it was most often written."""
        labels = list(self.labels)
        by_count = sorted(self._spellings, key=lambda pair: (self._spellings[pair], str(pair[1])))
        for code, label in by_count:
            labels[code] = label
        return labels

    def code(self, label: Any) -> int:
        key = label_key(label)
        for spelling in label, label.strip() if isinstance(label, str) else label:
            if key is not None and spelling in self._by_value:
                return self._by_value[spelling]
        if not self._by_key:
            self._by_key = self._codes_by_key()
        if key not in self._by_key:
            self._by_key[key] = len(self.labels)
            self.labels.append(label)
        return self._by_key[key]

    def encode(self, cells: Array | Sequence[Any]) -> Array:
        """Return the code of each cell of a flat array, in the narrowest type that holds it."""
        cells = cells if isinstance(cells, np.ndarray) else as_cells(cells)
        is_given = _is_given(cells)
        given = np.asarray(cells if is_given.all() else cells[is_given])
        found = self._exact_codes(given)
        is_left = found < 0
        if is_left.any():
            distinct, inverse = factorize(given[is_left])
            own_codes = [self.code(label) for label in distinct]
            found[is_left] = np.array(own_codes)[inverse]
            counted = zip(own_codes, distinct, np.bincount(inverse).tolist(), strict=True)
            self._spellings.update(
                {(c, label): n for c, label, n in counted if c >= self.n_classes}
            )
        codes = np.full(len(cells), MISSING, np.min_scalar_type(-len(self.labels) - 1))
        codes[is_given] = found
        return codes

    def _exact_codes(self, cells: Array) -> Array:
        """Find numbers and text among sorted classes of the same kind, which is quick."""
        classes = self._classes
        kinds = {classes.dtype.kind, cells.dtype.kind}
        if cells.dtype.kind == "f" and len(cells):
            check_exact(np.abs(cells).max())
        # NumPy compares signed with unsigned integers as floats.
        is_comparable = kinds == {"U"} or (kinds <= set("biuf") and kinds != {"i", "u"})
        if not (is_comparable and len(classes)):
            return np.full(len(cells), -1)
        are_codes = kinds == {"i"} and classes[0] == 0 and classes[-1] == len(classes) - 1
        places = cells.astype(np.intp) if are_codes else np.searchsorted(classes, cells)
        codes = places.clip(0, len(classes) - 1)
        return np.where(classes[codes] == cells, codes, -1)

    def _codes_by_key(self) -> dict[Hashable, int]:
        keys = [label_key(label) for label in self.labels]
        counts = Counter(keys)
        codes = {key: code for code, key in enumerate(keys) if counts[key] == 1}
        for number, boolean in ("0", "false"), ("1", "true"):  # as 1 == True in Python
            if (number in counts) != (boolean in counts):
                codes |= dict.fromkeys([number, boolean], codes.get(number, codes.get(boolean, -1)))
        if self._minus_one_is_missing:
            codes.setdefault("-1", MISSING)
        return codes | {None: MISSING}


def factorize(cells: Array) -> tuple[list[Any], Array]:
    """List the distinct cells of a flat array, and give each cell its position in that list."""
    if cells.dtype != object:
        distinct, inverse = np.unique(cells, return_inverse=True)
        return to_objects(distinct).tolist(), inverse
    items = cells.tolist()
    try:
        positions = {item: position for position, item in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise ValueError(
            f"Each cell must hold one label or one number; got an {error}. Lists of probabilities"
            " must not differ in length. In the place of lists of dicts, give each row one dict,"
            " from label to probability."
        ) from None
    return list(positions), np.fromiter(map(positions.__getitem__, items), np.intp, len(items))


def missing_cells(cells: Array) -> Array:
    """Mark the missing cells of an array of any shape."""
    if cells.dtype.kind not in "OU":
        return ~_is_given(cells)
    distinct, inverse = factorize(np.asarray(cells).ravel())
    are_missing = np.array([is_missing(cell) for cell in distinct], bool)
    return are_missing[inverse].reshape(cells.shape) | np.ma.getmaskarray(cells)


def _is_given(cells: Array) -> Array:
    is_given = ~np.ma.getmaskarray(cells)
    return is_given & ~np.isnan(np.asarray(cells)) if cells.dtype.kind in "fmM" else is_given
