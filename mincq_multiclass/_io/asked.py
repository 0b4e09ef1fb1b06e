"""Reading what the user's function gave, when a cascade asked it for one voter's votes."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from .._typing import Array
from .frames import all_column_names, column_at, is_default, is_dict, row_ids, to_array
from .labels import Coding
from .layout import Layout
from .outputs import read_output
from .rows import take
from .stored import new_winners_error
from .vocabulary import Vocabulary


def in_row_order(output: Any, inputs: Any, rows: Array) -> Any:
    """Check that the output has a vote for each input, and order it by its ids, if it has any.

    A query may return the rows in another order. `rows` are their positions among all rows.
    """
    if is_dict(output) and all(np.ndim(v) == 0 and not is_dict(v) for v in output.values()):
        raise ValueError(
            "ask gave a dict of single answers. Return them as a list, in the order of the"
            " rows: [answers.get(row) for row in rows]."
        )
    n_votes = len(read_output(output).cells)
    if n_votes != len(rows):
        raise ValueError(f"ask gave {n_votes} votes for {len(rows)} rows.")

    index = row_ids(output)
    if index is None:
        return output
    given = list(index)
    if is_default(index):  # which a new Series has, but so has one that was sorted by id
        ids = row_ids(inputs)
        if ids is not None and given != list(ids) and _are_same_ids(given, list(ids)):
            raise ValueError(
                "ask gave the index 0, 1, 2, ..., and the rows have those ids in another order. To"
                " match them by id, return answers.loc[rows.index]; by position, a list."
            )
        return output
    # Failing ids, the index may number the rows, among those asked about or among all.
    for candidates in list(_possible_ids(inputs)), [list(range(len(rows))), rows.tolist()]:
        matching = [ids for ids in candidates if _are_same_ids(given, ids)]
        if given in matching:
            return output
        if matching:
            places = {id_: place for place, id_ in enumerate(given)}
            return take(output, np.array([places[id_] for id_ in matching[0]]))
    return output


class NewAnswers:
    """A count of the answers that may be new classes, as one voter after another is asked."""

    def __init__(self, coding: Coding, layout: Layout, n_voters: int) -> None:
        self._coding = coding
        self._layout = layout
        self._majority = max(2, n_voters // 2 + 1)
        known = [*coding.labels, *layout.own_labels, *(layout.non_classes or [])]
        self._vocabulary = Vocabulary(list(dict.fromkeys(known)), minus_one_is_missing=True)
        self._counts: Counter[tuple[int, int]] = Counter()  # by row and answer

    def add(self, name: str, output: Any, rows: Array) -> None:
        """Count one voter's answers, and refuse one that most voters have given on a row."""
        if self._layout.non_classes is None or name in self._layout.probabilities:
            return
        answers = read_output(output)
        if answers.is_table:
            return
        codes = self._vocabulary.encode(answers.cells.reshape(-1))
        is_new = codes >= self._vocabulary.n_classes
        for row, code in zip(rows[is_new].tolist(), codes[is_new].tolist(), strict=True):
            self._counts[row, code] += 1
            if self._counts[row, code] == self._majority:
                raise new_winners_error([self._vocabulary.labels[code]], self._coding)


def _possible_ids(inputs: Any) -> Iterator[list[Any]]:
    """Yield the index of the rows, their columns, or the rows themselves."""
    if (index := row_ids(inputs)) is not None:
        yield list(index)
    if names := all_column_names(inputs):
        yield from (to_array(column_at(inputs, j)).tolist() for j in range(len(names)))
    elif isinstance(inputs, list | tuple | range):
        yield list(inputs)
    elif np.ndim(inputs) == 1:
        yield to_array(inputs).tolist()


def _are_same_ids(given: list[Any], ids: list[Any]) -> bool:
    return all(isinstance(item, Hashable) for item in ids) and set(given) == set(ids)
