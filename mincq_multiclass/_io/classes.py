"""Reading a y of one class for each row, and the parameter `classes`."""

import datetime
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import column_or_1d

from .._messages import listed
from .._table.problems import MULTICLASS, Problem
from .._table.targets import Targets
from .._typing import Array
from .frames import as_cells, category_order, collected, is_dict, read_cells, to_array
from .keys import as_number, check_exact, is_missing, label_key
from .vocabulary import MISSING, Vocabulary, factorize

TAGS_HINT = " If y holds lists of tags, make it an indicator matrix with MultiLabelBinarizer."
ANSWERS_HINT = (
    " If X holds free-text answers, which come from no fixed list, use MinCqAnswerEnsemble."
)
# A sample lacks a class that is due m rows with chance exp(−m). Below this chance, for any of the
# classes, an unknown label on m rows is taken for the class that is absent.
_CHANCE_OF_ABSENCE = 0.025
# With more classes than this, most of them of one row, y is a column of identifiers.
_MANY_CLASSES = 1000
_MOSTLY = 0.9


@dataclass(frozen=True)
class ClassCoding:
    """Classes of a vote, and how a y is turned into their codes."""

    classes: Array  # sorted
    is_declared: bool = False  # by the parameter `classes`
    is_sorted: bool = True  # whether the user gave them no other order
    skips_minus_one: bool = False  # whether −1 marks a row with no label
    y_in_codes: bool = False  # whether the y of `fit` held positions among the classes

    problem: ClassVar[Problem] = MULTICLASS
    names: ClassVar[None] = None  # only the columns of a multi-label y have any

    @classmethod
    def of(cls, y: Any, declared: Any = None, apart: Sequence[Hashable] = ()) -> "ClassCoding":
        """Find the classes. Spellings that share a key are refused, unless listed in `apart`."""
        labels = np.empty(0, int) if y is None else distinct_labels(y)
        if declared is not None:
            return cls._declared(_checked_declared(declared), labels)
        classes = _one_spelling_each(labels, set(apart))
        categories = [label for label in category_order(y) or [] if label in classes]
        return cls(classes, is_sorted=categories == sorted(categories))

    @classmethod
    def _declared(cls, declared: list[Hashable], labels: Array) -> "ClassCoding":
        classes = np.unique(typed_labels(as_cells(declared), "classes", keep_objects=False))
        is_sorted = declared == sorted(declared)  # type: ignore[type-var]
        coding = cls(classes, is_declared=True, is_sorted=is_sorted, skips_minus_one=True)
        vocabulary = coding.vocabulary()
        unknown = vocabulary.unknown(vocabulary.encode(labels))
        if not unknown:
            return coding
        codes = np.arange(len(classes))
        are_all_unknown = len(unknown) == len(labels) and labels.dtype.kind in "iu"
        if are_codes(labels.tolist(), len(codes)) or (are_all_unknown and set(labels) < set(codes)):
            coding.check_sorted("y, which holds codes,")
            return replace(coding, y_in_codes=True)
        raise undeclared(unknown, "y")

    @property
    def labels(self) -> list[Hashable]:
        return self.classes.tolist()

    def y_shape(self, n_rows: int) -> tuple[int, ...]:
        return (n_rows,)

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.classes, self.skips_minus_one)

    def with_classes(self, extras: Sequence[Hashable], owner: str) -> "ClassCoding":
        """Add classes that y lacks, in the type of the others if that can hold them."""
        if not extras:
            return self
        if self.is_declared:
            raise undeclared(extras, owner)
        kind = kind_of(self.classes) if len(self.classes) else _kind_of_answers(extras)
        if kind == "numbers":  # a file may have turned numbers into text
            extras = [_whole_number(label) for label in extras]
        elif kind == "text":
            extras = [str(label).strip() for label in extras]
        union = np.unique(typed_labels(as_cells([*self.labels, *extras]), f"y and {owner}", False))
        same_type = union.astype(self.classes.dtype if len(self.classes) else union.dtype)
        return replace(self, classes=same_type if same_type.tolist() == union.tolist() else union)

    @property
    def may_skip_minus_one(self) -> bool:
        """Tell whether −1 is taken for a class, where it could as well mark rows with no label."""
        has_minus_one = any(as_number(label) == -1 for label in self.labels)
        return has_minus_one and len(self.classes) > 2 and not self.is_declared

    def without_minus_one(self) -> "ClassCoding":
        is_kept = [as_number(label) != -1 for label in self.labels]
        return replace(self, classes=self.classes[is_kept], skips_minus_one=True)

    def check_two_classes(self) -> None:
        if len(self.classes) < 2:
            found = f"only one class, {listed(self.labels)}" if self.labels else "no label"
            raise ValueError(
                f"y has {found}; at least 2 classes are needed. List them all in classes."
            )

    def check_sorted(self, what: str) -> None:
        """Refuse to read by position, where the user has given the classes another order."""
        if not self.is_sorted:
            raise ValueError(
                f"{what} has no names, and would be read in the sorted order {listed(self.labels)},"
                " but classes, or the categories of y, have another. Name its columns by the"
                " labels; or put them in the sorted order, and pass classes sorted."
            )

    def read(self, y: Any) -> Targets:
        """Encode a y. A label that is no class gets the code −1, which no vote matches."""
        cells = _label_cells(y)
        vocabulary = self.vocabulary()
        codes = vocabulary.encode(cells)
        if self.y_in_codes and vocabulary.unknown(codes):
            vocabulary = Vocabulary(np.arange(len(self.classes)))
            codes = vocabulary.encode(cells)
        is_labelled = codes != MISSING
        if unknown := vocabulary.unknown(codes):
            self._check_same_coding(unknown, codes)
        codes = np.where(codes < len(self.classes), codes.clip(0), -1).astype(np.intp)
        return Targets(codes, None, None if is_labelled.all() else is_labelled)

    def unknown_labels(self, y: Any) -> list[Hashable]:
        """List the labels of y that are no class."""
        return list(dict.fromkeys(_label_cells(y)[self.read(y).y < 0].tolist()))

    def decode(self, codes: Array) -> Array:
        return self.classes[codes]

    def _check_same_coding(self, unknown: list[Any], codes: Array) -> None:
        """Refuse unknown labels that stand for classes, or may stand for no label."""
        n_classes = len(self.classes)
        counts = np.bincount(codes[codes >= 0], minlength=n_classes)
        known = [self.labels[code] for code in np.flatnonzero(counts[:n_classes])]
        n_absent = n_classes - len(known)
        numbers = np.sort([as_number(label) for label in known + unknown])
        own_numbers = np.sort([as_number(label) for label in self.labels])
        is_shifted = len(numbers) == n_classes and np.ptp(numbers - own_numbers) == 0
        is_common = n_classes * np.exp(-counts[n_classes:].min()) < _CHANCE_OF_ABSENCE
        is_renamed = is_common and 0 < n_absent <= len(unknown)
        is_other_kind = kind_of(np.array(unknown[:1])) != kind_of(self.classes)
        if is_shifted or is_renamed or (not known and (len(unknown) > 1 or is_other_kind)):
            absent = [label for label in self.labels if label not in known]
            raise ValueError(
                f"y has the labels {listed(unknown)}, which the model lacks, and lacks its classes"
                f" {listed(absent)}, so it seems to be coded in another way. Recode y as in fit."
            )
        if any(as_number(label) == -1 for label in unknown):
            raise unclear_minus_one()


def check_learnable(targets: Targets) -> None:
    """Refuse a y from which neither a voter nor a calibration could learn."""
    if targets.y.ndim == 2:
        return
    counts = np.bincount(targets.y[targets.has_label()])
    n_classes = np.count_nonzero(counts)
    n_alone = np.count_nonzero(counts == 1)
    if n_classes > _MANY_CLASSES and n_alone >= _MOSTLY * counts.sum():
        raise ValueError(
            f"y has {n_classes:,} classes, and {n_alone:,} of its {counts.sum():,} rows"
            " are alone in theirs, so no voter or calibration can learn them. Is y an ID"
            " column, or a regression target?" + ANSWERS_HINT
        )


def distinct_labels(y: Any) -> Array:
    """Return the sorted labels of y, as they are written, without the missing ones."""
    cells = _label_cells(y)
    if cells.dtype == object:
        distinct = as_cells([label for label in factorize(cells)[0] if not is_missing(label)])
        keep_objects = not isinstance(y, list | tuple | Mapping)
        return np.unique(typed_labels(distinct, "y", keep_objects))
    distinct = np.unique(np.ma.compressed(cells))
    return typed_labels(distinct[[not is_missing(label) for label in distinct]], "y", False)


def typed_labels(labels: Array, owner: str, keep_objects: bool) -> Array:
    """Give labels one type of NumPy's, unless that would round an integer, and check them."""
    items = labels.tolist()
    if labels.dtype == object and all(isinstance(item, str) for item in items):
        return labels if keep_objects else labels.astype(str)
    if labels.dtype == object and all(isinstance(item, datetime.date) for item in items):
        has_zone = any(getattr(item, "tzinfo", None) for item in items)  # NumPy cannot hold one
        return labels if has_zone else np.array(items, "datetime64")
    if labels.dtype == object:
        if not all(isinstance(item, int | float | np.number | np.bool_) for item in items):
            kinds = sorted({type(item).__name__ for item in items})
            raise ValueError(
                f"Unknown label type: {owner} must hold only strings or only numbers; got {kinds}."
            )
        labels = read_cells(items)
        if labels.dtype == object and all(0 <= item < 2**64 and item % 1 == 0 for item in items):
            labels = labels.astype(np.uint64 if max(items) >= 2**63 else np.int64)
    if labels.dtype.kind == "f" and len(labels):
        if not np.isfinite(labels).all():
            raise ValueError(f"{owner} contains infinity, which is no label.")
        if (labels % 1 != 0).any():
            raise ValueError(
                f"Unknown label type: continuous. A classifier needs discrete classes in {owner}."
                + ANSWERS_HINT
            )
        check_exact(np.abs(labels).max())
    return labels


def kind_of(labels: Array) -> str:
    """Name the kind of some labels: text, numbers, dates and so on."""
    if labels.dtype == object and len(labels):
        return "numbers" if type(labels[0]) is int else _KINDS[np.array(labels[0]).dtype.kind]
    return _KINDS[labels.dtype.kind]


_KINDS = dict.fromkeys("biufc", "numbers") | dict.fromkeys("UT", "text")
_KINDS |= {"S": "bytes", "M": "dates", "m": "durations", "O": "objects"}


def are_codes(labels: Sequence[Hashable], n_classes: int) -> bool:
    """Tell whether the labels are just the numbers from 0 to `n_classes` − 1."""
    return len(labels) == n_classes and {as_number(c) for c in labels} == set(range(n_classes))


def undeclared(labels: Sequence[Hashable], owner: str) -> ValueError:
    return ValueError(
        f"{owner} has the labels {listed(labels)}, which are not in classes. It must list"
        " every label that can occur."
    )


def unclear_minus_one() -> ValueError:
    return ValueError(
        "The label -1 may be a class, or scikit-learn's mark for none. Fit with every class listed"
        " in classes: -1 is then a class if it is listed, and else marks what is missing."
    )


def target_cells(y: Any) -> Array:
    """Convert a y of any shape to cells, and refuse one that is empty or holds collections."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    cells = read_cells(list(y.values()) if is_dict(y) else collected(y, "y"))
    if cells.ndim == 0 or 0 in cells.shape:
        raise ValueError(f"y must have at least one row; got shape {cells.shape}.")
    kinds = set(map(type, cells.flat)) if cells.dtype == object else set()
    if any(issubclass(kind, list | tuple | Set | np.ndarray) for kind in kinds):
        raise ValueError("y holds a collection in each row." + TAGS_HINT + ANSWERS_HINT)
    return cells


def _label_cells(y: Any) -> Array:
    cells = target_cells(y)
    if cells.shape[1:] not in {(), (1,)}:
        raise ValueError(
            f"y must have one class per row; got shape {cells.shape}. If one column holds the"
            " items' ids, pass dict(zip(y['id'], y['label'])). For an indicator matrix, use"
            " MinCqMultiLabelClassifier." + TAGS_HINT + ANSWERS_HINT
        )
    if cells.ndim == 2:
        column_or_1d(np.empty((1, 1)), warn=True)  # scikit-learn's own warning for a column
    return cells.ravel()


def _one_spelling_each(labels: Array, apart: Set[Hashable]) -> Array:
    """Merge labels that differ only in outer blanks, and refuse others that share a key."""
    if kind_of(labels) != "text":
        return labels
    spellings: dict[Hashable, list[str]] = {}
    for label in labels.tolist():
        spellings.setdefault(label_key(label), []).append(label)
    kept = []
    for group in spellings.values():
        if len(group) > 1:
            group = sorted({label if label in apart else label.strip() for label in group})
        if len(group) > 1 and not apart >= set(group):
            raise ValueError(
                f"y has the labels {listed(group)}, which may be one class or several. List the"
                " classes in classes: other spellings then count as the one that is listed."
            )
        kept += group
    return np.unique(np.array(kept, labels.dtype))


def _checked_declared(given: Any) -> list[Hashable]:
    """List the distinct labels of the parameter `classes`, in the user's order."""
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise ValueError(f"classes must be None or a list of labels; got {given!r}.")
    labels = list(given) if isinstance(given, list | tuple | Set) else to_array(given).tolist()
    if not isinstance(labels, list) or not all(isinstance(c, Hashable) for c in labels):
        raise ValueError(f"classes must be one flat list of labels; got {given!r}.")
    if any(map(is_missing, labels)):
        raise ValueError("classes contains a missing value. A missing vote needs no class.")
    if len(set(labels)) < 2:
        raise ValueError(f"classes must list at least 2 labels; got {labels}.")
    typed_labels(as_cells(labels), "classes", keep_objects=True)
    return sorted(labels) if isinstance(given, Set) else list(dict.fromkeys(labels))


def _whole_number(label: Any) -> Any:
    number = as_number(label)
    return int(number) if isinstance(label, str | float) and number % 1 == 0 else label


def _kind_of_answers(answers: Sequence[Hashable]) -> str:
    """Name the kind of some answers. Those that some voters give as numbers may all be numbers."""
    kinds = {kind_of(np.array([answer])) for answer in answers}
    if len(kinds) == 1:
        return kinds.pop()
    return "text" if np.isnan([as_number(answer) for answer in answers]).any() else "numbers"
