"""Reading free-text answers: which of a row's answers are equal, and which are right."""

import reprlib
from collections.abc import Callable, Hashable, Iterable, Set
from functools import lru_cache
from typing import Any

import numpy as np

from .._messages import listed
from .._table.answers import AnswerTable, LabelledAnswers
from .._typing import Array
from .frames import as_cells, collected, column_names, is_dict, read_cells, to_objects
from .keys import check_exact, check_hashable, is_missing, label_key
from .layout import Layout
from .long import listed_votes
from .outputs import COLLECTIONS, WideTable
from .rows import as_rows
from .targets import joined_rows, refuse_two_labels

Normalize = Callable[[Any], Hashable]
KeyOf = Callable[[Any], Hashable]  # it gives None for no answer

# The voters of a row often write the same text, and a user's `normalize` may be slow.
_TEXTS_REMEMBERED = 4096
_MAX_CELLS = 50_000_000
_NO_RIGHT_ANSWER = "To say that no voter is right, give an empty list."
_REPR = reprlib.Repr()
_REPR.maxstring = _REPR.maxother = 80


def read_answers(
    wide: WideTable, layout: Layout, names: list[str], normalize: Normalize | None
) -> AnswerTable:
    """Read the answers of the voters `names`."""
    answers = _written_answers(wide, layout, names)
    return AnswerTable(names, answers, _grouped(answers, [[]] * len(answers), names, normalize)[0])


def read_labelled_answers(
    X: Any, y: Any, layout: Layout, names: list[str], normalize: Normalize | None
) -> LabelledAnswers:
    """Read the answers of the voters `names` on the labelled rows, and mark the right ones."""
    X = as_rows(X)
    targets = _rows_of(y)
    rows = joined_rows(X, y, "y")
    is_labelled = np.array([not is_missing(target) for target in targets])
    wide = WideTable(X, as_written=True)
    if rows is None:
        wide.check_rows(wide.count_rows(), len(targets))
        rows = np.arange(len(targets))
    if not is_labelled.any():
        raise ValueError(f"y has no right answer: every row is missing. {_NO_RIGHT_ANSWER}")
    rows, targets = _one_truth_each(X, rows[is_labelled], targets[is_labelled])
    if wide.long is None:
        answers = _written_answers(wide, layout, names)
        answers = answers if len(rows) == len(answers) else answers[rows]
    else:
        answers = _written_answers(WideTable(wide.long[rows], as_written=True), layout, names)

    has_tuples = any(isinstance(target, tuple) for target in targets)
    is_one_answer = has_tuples and (layout.tuple_answers or gives_tuples(answers))
    several = (list, Set, np.ndarray) if is_one_answer else COLLECTIONS
    truths = [list(target) if isinstance(target, several) else [target] for target in targets]
    groups, right = _grouped(answers, truths, names, normalize)
    return LabelledAnswers(names, answers, groups, truths, right)


def _one_truth_each(X: Any, rows: Array, targets: Array) -> tuple[Array, Array]:
    """Put the truths in the order of their rows. A row may recur only with the same truth."""
    distinct, first, places = np.unique(rows, return_index=True, return_inverse=True)
    for place in np.flatnonzero(first[places] != np.arange(len(rows))):
        if not np.array_equal(targets[place], targets[first[places[place]]]):
            refuse_two_labels(X, rows[place])
    return distinct, targets[first]


def _grouped(
    answers: Array, truths: list[list[Any]], names: list[str], normalize: Normalize | None
) -> tuple[Array, Array]:
    """Number each row's equal answers alike, and mark those that are right, both (rows, voters)."""
    key_of = _key_function(normalize)
    groups = np.empty(answers.shape, dtype=np.int32)
    is_right_group = np.zeros((len(answers), len(names) + 1), dtype=bool)  # the last is for −1
    for row, cells in enumerate(answers):
        groups[row], group_of = _group(cells.tolist(), row, names, key_of)
        for truth in truths[row]:
            group = group_of.get(_truth_key(truth, row, key_of))
            if group is not None:
                is_right_group[row, group] = True
    return groups, np.take_along_axis(is_right_group, groups, axis=1)


def count_answers(wide: WideTable) -> Array:
    """Count each voter's answers that are not missing."""
    if wide.long is None:
        columns = (to_objects(output.cells) for output in wide.read(range(len(wide.names))))
        return np.array([sum(not is_missing(cell) for cell in column) for column in columns])
    votes = listed_votes(wide.long)
    is_given = [not is_missing(cell) for cell in to_objects(votes.cells)]
    return np.bincount(votes.voters[is_given], minlength=len(wide.names))


def gives_tuples(answers: Array) -> bool:
    """Tell whether some answer has several parts."""
    return any(issubclass(kind, COLLECTIONS) for kind in set(map(type, answers.flat)))


def never_right(table: LabelledAnswers) -> ValueError:
    has_truth = np.array([bool(truth) for truth in table.truths])
    pairs = np.argwhere(table.answered & has_truth[:, None])
    if len(pairs) == 0:
        return ValueError("No voter is ever right: no row has both an answer and a right one in y.")
    row, j = pairs[0]
    return ValueError(
        "No voter is ever right. The answers may need normalize, to make equal ones match:"
        f" on row {row}, voter {table.names[j]!r} gave {_shown(table.answers[row, j])}, and y"
        f" has {_shown(table.truths[row][0])}."
    )


def _shown(answer: Any) -> str:
    return _REPR.repr(answer)


def _key_function(normalize: Normalize | None) -> KeyOf:
    """Choose the one key, or the user's. Missing values never reach the latter."""
    if normalize is None:
        return label_key

    def normalized(answer: Any) -> Hashable:
        if is_missing(answer):
            return None
        check_exact(answer)
        if isinstance(answer, float | np.floating) and answer % 1 == 0:
            answer = int(answer)  # a gap makes pandas hold integers as floats
        try:
            key = normalize(answer)
        except Exception as error:
            raise ValueError(f"normalize raised {type(error).__name__}: {error}") from error
        check_hashable(key, "normalize must return something hashable, such as text or a tuple")
        return None if is_missing(key) else key

    remembered = lru_cache(_TEXTS_REMEMBERED)(normalized)
    return lambda answer: remembered(answer) if type(answer) is str else normalized(answer)


def _written_answers(wide: WideTable, layout: Layout, names: list[str]) -> Array:
    if wide.long is not None and len(wide.long) * len(names) > _MAX_CELLS:
        raise ValueError(
            f"Free text takes a cell for each item and voter, and at most {_MAX_CELLS:,} of them;"
            f" got {len(wide.long):,} items and {len(names):,} voters. Pass the items in parts."
        )
    outputs = wide.read(layout.find_voters(wide, names))
    return np.column_stack([to_objects(output.cells) for output in outputs])


def _group(
    answers: list[Any], row: int, names: list[str], key_of: KeyOf
) -> tuple[list[int], dict[Hashable, int]]:
    """Number one row's answers by the first voter that gave each. Also give each key's number."""
    group_of: dict[Hashable, int] = {None: -1}
    groups: list[int] = []
    for j, answer in enumerate(answers):
        try:
            groups.append(-1 if answer is None else group_of.setdefault(key_of(answer), j))
        except ValueError as error:
            raise _unreadable(f"Voter {names[j]!r}", answer, row, error) from error
    return groups, group_of


def _rows_of(y: Any) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = list(y.values()) if is_dict(y) else collected(y, "y")
    columns = column_names(y) or []
    if len(columns) > 1:
        raise ValueError(
            f"y has the columns {listed(columns)}, and it is unclear which hold right answers."
            " Pass the one that does; or, if all do, a list of right answers for each row."
        )
    is_array = hasattr(y, "__array__")
    has_rows = getattr(y, "shape", None) != () and (is_array or isinstance(y, Iterable))
    if isinstance(y, str | bytes | Set) or not has_rows:
        raise ValueError(f"y must have a right answer for each row, in order; got {_shown(y)}.")
    cells = to_objects(read_cells(y)) if is_array else as_cells(list(y))
    if cells.ndim > 2:
        raise ValueError(f"y must have one or two dimensions; got shape {cells.shape}.")
    return cells.ravel() if cells.shape[1:] in {(), (1,)} else as_cells(cells)


def _truth_key(truth: Any, row: int, key_of: KeyOf) -> Hashable:
    try:
        key = key_of(truth)
    except ValueError as error:
        raise _unreadable("y", truth, row, error) from error
    if is_missing(truth):
        raise ValueError(f"y is missing or blank on row {row}. {_NO_RIGHT_ANSWER}")
    if key is None:
        raise ValueError(
            f"y has {_shown(truth)} on row {row}, of which normalize leaves nothing, so no answer"
            f" could match it. {_NO_RIGHT_ANSWER}"
        )
    return key


def _unreadable(owner: str, answer: Any, row: int, error: ValueError) -> ValueError:
    return ValueError(f"{owner} has {_shown(answer)} on row {row}, but {error}")
