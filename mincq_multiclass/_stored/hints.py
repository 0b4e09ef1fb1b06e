"""Forms of X that are not read, and the line that converts each."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import permutations

import numpy as np

from .._names import words_of
from .._typing import Array
from .._voters.adapter import ANSWERS_HINT
from .._warnings import warn
from .cells import holds_fractions, read_answers

NESTED_HINT = (
    " If X is {voter: {row: answer}}, as DataFrame.to_dict() gives, pass pd.DataFrame(X); if it is"
    " {row: {voter: answer}}, pass pd.DataFrame.from_dict(X, orient='index')."
)
TAGS_HINT = (
    " If its votes are lists of tags, convert them with"
    " MultiLabelBinarizer(classes=labels).fit_transform(tags), where labels are those of y."
)
_PIVOT = "X.pivot(index={!r}, columns={!r}, values={!r})"
LONG_TABLE_HINT = (
    " If X is a long table, with a row for each answer, give each voter a column: in pandas,"
    f" {_PIVOT.format('task', 'worker', 'answer')}."
)

_TASK_WORDS = {"task", "item", "question", "example", "sample", "document"}
_WORKER_WORDS = {"worker", "annotator", "judge", "rater", "voter", "model", "user"}
_MOST_COLUMNS = 8
_ROWS_SAMPLED = 200
_NEARLY_ALL = 0.95
# Fewer distinct answers that are no labels are more likely marks, such as "N/A".
_MANY_STRAYS = 5


def free_text_hint(strays_by_voter: Iterable[list[Hashable]]) -> str:
    """Point to the estimator for free text, if many distinct answers are no labels."""
    distinct = {stray for strays in strays_by_voter for stray in strays[:_MANY_STRAYS]}
    return ANSWERS_HINT if len(distinct) >= _MANY_STRAYS else ""


@contextmanager
def explaining_long_table(
    names: list[str], columns: Sequence[Array], classes: Array
) -> Iterator[None]:
    """If the columns are (task, worker, answer), say so in any error, or else in a warning."""
    roles = _long_table_roles(names, columns, classes)
    if roles is None:
        yield
        return
    hint = (
        "X looks like a long table, with a row for each answer, but each of its columns is read as"
        f" a voter. In pandas, {_PIVOT.format(*(names[j] for j in roles))} gives each voter a"
        " column; y then needs one label for each of its rows."
    )
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{error} {hint}") from error
    warn(hint)


def _long_table_roles(
    names: list[str], columns: Sequence[Array], classes: Array
) -> tuple[int, int, int] | None:
    """Where the tasks, the workers and the answers stand: tasks repeat, but not for one worker."""
    n_rows = len(columns[0])
    if not 3 <= len(columns) <= _MOST_COLUMNS or n_rows < 4 or any(c.ndim > 1 for c in columns):
        return None
    rows = np.unique(np.linspace(0, n_rows - 1, _ROWS_SAMPLED).astype(int))
    label_shares = [_label_share(column[rows], classes) for column in columns]
    are_tasks = [bool(_TASK_WORDS.intersection(words_of(name))) for name in names]
    are_workers = [bool(_WORKER_WORDS.intersection(words_of(name))) for name in names]
    discrete = [j for j, column in enumerate(columns) if not holds_fractions(column[rows], classes)]
    pairs = [
        (task, worker)
        for task, worker in permutations(discrete, 2)
        if label_shares[task] < 0.5 or (are_tasks[task] and are_workers[worker])
    ]
    pairs.sort(key=lambda pair: are_tasks[pair[0]] + are_workers[pair[1]], reverse=True)
    for task, worker in pairs:
        tasks = columns[task].astype(str).tolist()
        workers = columns[worker].astype(str).tolist()
        both_repeat = max(len(set(tasks)), len(set(workers))) <= 0.75 * n_rows
        if both_repeat and len(set(zip(tasks, workers, strict=True))) >= _NEARLY_ALL * n_rows:
            others = [j for j in range(len(columns)) if j not in (task, worker)]
            return task, worker, max(others, key=lambda j: label_shares[j])
    return None


def _label_share(cells: Array, classes: Array) -> float:
    """The share of the distinct answers that are labels."""
    try:
        codes, strays = read_answers(cells, classes)
    except TypeError:  # cells that cannot be compared are no ids either
        return 1.0
    n_labels = len(np.unique(codes[codes >= 0]))
    return n_labels / (n_labels + len(strays)) if strays else 1.0
