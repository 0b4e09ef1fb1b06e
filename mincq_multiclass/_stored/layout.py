"""What each voter's stored output means. `fit` decides, and the layout keeps its decisions."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from .._frames import is_frame
from .._messages import listed
from .._names import (
    Names,
    are_positions,
    as_number,
    pair_alike,
    pair_names,
    warn_of_doubts,
    warn_of_positions,
    words_of,
)
from .._typing import Array
from .._voters.adapter import VoterAdapter
from .._voters.declared import refuse_undeclared
from .._voters.labels import find_codes, type_of, with_extra_labels
from .._voters.voter import blame
from .._warnings import warn
from .cells import holds_fractions, read_answers, read_numbers
from .containers import ABSENT, Output, Predictions
from .hints import LONG_TABLE_HINT

# The names that pandas, polars and this package give to columns that have none.
_DEFAULT_NAME = re.compile(r"(?:x|column_)?(\d+)")
_GAP_HINT = " If they gave no answer, add a column of missing values for each."
# Rows whose sum is further than this from 1 are no probabilities of the classes.
SUM_SLACK = 0.05


@dataclass(frozen=True)
class Layout:
    """How the X of `fit` was read. Pickles hold its fields as a dict."""

    names: list[str]  # the voters, in order
    named: bool  # whether X gave those names
    # The voters that give one number a row: the probability of the second of two classes.
    probabilities: list[str] = field(default_factory=list)
    # For each voter with named columns, the label that each stands for.
    columns: dict[str, dict[str, Hashable]] = field(default_factory=dict)
    labels: list[Hashable] | None = None  # multi-label: the names of the labels, if any
    silent: list[str] = field(default_factory=list)  # the voters with no vote, which may be absent
    sparse: bool = False  # whether most votes were missing, as in a crowd whose workers change

    def find_voters(self, predictions: Predictions, wanted: list[str]) -> list[int]:
        """Where the wanted voters stand in X. One that may be left out, and is, is `ABSENT`."""
        silent = set(self.silent)
        needed = [name for name in wanted if name not in silent]
        names = self._names_in(predictions, needed or wanted)
        places = {name: j for j, name in enumerate(names)}
        missing = [name for name in needed if name not in places]
        known = set(self.names)
        unknown = [name for name in names if name not in known]
        may_omit_voters = predictions.are_records and (self.sparse or len(unknown) < len(names))
        if missing and may_omit_voters:
            _warn_of_misspelt_keys(missing, unknown)
        elif missing:
            hint = LONG_TABLE_HINT if len(names) >= 3 and missing == needed else _GAP_HINT
            raise ValueError(
                f"The voters {listed(missing)} are needed, but X has only {listed(names)}.{hint}"
            )
        if unknown and self.sparse:
            _warn_of_new_workers(unknown)
        return [places.get(name, ABSENT) for name in wanted]

    def _names_in(self, predictions: Predictions, wanted: list[str]) -> list[str]:
        """The name that each voter of X had in `fit`."""
        given = predictions.names
        if predictions.named and set(wanted) <= set(given):
            return given
        own = {_default_number(name): name for name in self.names}
        numbers = [_default_number(name) for name in given]
        if None not in own and (predictions.named or (is_frame(predictions.X) and self.named)):
            shared = own.keys() & set(numbers)
            if len(shared) == len(own) or len(shared) == len(set(numbers) - {None}) > 0:
                return [own.get(number, name) for number, name in zip(numbers, given, strict=True)]
        if predictions.named and self.named:
            return given
        if len(given) != len(self.names):
            raise ValueError(
                f"X has {len(given)} voters, but fit had {len(self.names)}. Voters are matched"
                " by position unless both have names."
            )
        if self.named:
            warn("X does not name its voters, as it did in fit. They are matched by position.")
        elif predictions.named:
            warn("X names its voters, but in fit it did not. They are matched by position.")
        return self.names

    def column_labels(self, voter: str, columns: Names, classes: Array) -> list[Hashable] | None:
        """The label of each of the voter's columns; None if their names say nothing."""
        known = self.columns.get(voter, {})
        if sorted(map(str, columns)) == sorted(known):
            return [known[str(column)] for column in columns]
        labels = classes.tolist()
        pairing = pair_names(columns, labels)
        if pairing.is_complete:
            if pairing.by_number and not known:
                _warn_if_numbers_are_labels(voter, columns, classes)
            warn_of_doubts(columns, labels, pairing, f"the output of voter {voter!r}")
            return [labels[position] for position in pairing.positions]
        for earlier in [known, *self.columns.values()]:
            alike = pair_alike(columns, list(earlier))
            if len(columns) == len(earlier) and alike.is_complete and not alike.by_number:
                earlier_labels = list(earlier.values())
                return [earlier_labels[position] for position in alike.positions]
        if pairing.is_empty and not known and len(columns) == len(labels):
            return None
        raise ValueError(
            f"Its columns {listed(pairing.unmatched(columns))} are none of the classes"
            f" {listed(labels)}. Columns are matched by name."
        )


def learn_layout(
    predictions: Predictions, outputs: list[Output], adapter: VoterAdapter
) -> tuple[VoterAdapter, Layout]:
    """Return the adapter, with the classes or label names that the outputs add, and the layout."""
    layout = Layout(predictions.names, predictions.named)
    by_name = dict(zip(predictions.names, outputs, strict=True))
    if adapter.multilabel:
        labels = adapter.label_names or _first_label_names(outputs)
        return replace(adapter, vote_label_names=labels), replace(layout, labels=labels)
    tables = {name: output for name, output in by_name.items() if output.is_table}
    classes = _with_classes_of(tables, adapter.classes)
    if adapter.declared:
        extras = classes[find_codes(adapter.classes, classes) < 0]
        refuse_undeclared(extras.tolist(), "A voter's table of probabilities")
    for name, table in tables.items():
        if table.columns:
            with blame(name):
                layout.columns[name] = _learn_columns(name, table, classes, layout)
    vectors = {
        name: output.values.reshape(-1) for name, output in by_name.items() if name not in tables
    }
    if len(classes) == 2 and any(holds_fractions(cells, classes) for cells in vectors.values()):
        names = [name for name, cells in vectors.items() if not gives_labels(cells, classes)]
        layout = replace(layout, probabilities=names)
    return replace(adapter, classes=classes), layout


def gives_labels(cells: Array, classes: Array) -> bool:
    """Whether a voter among those that give one probability a row gives labels instead."""
    if holds_fractions(cells, classes):
        return False
    if cells.dtype.kind not in "biufOUT":
        return True
    numbers = read_numbers(cells).values
    is_label = read_answers(cells, classes).values >= 0
    is_probability = (numbers >= 0) & (numbers <= 1)
    return bool((is_label & ~is_probability).any())


def sums_to_one(table: Array) -> bool:
    """Whether every column holds numbers, and nearly every row abstains or sums to about 1."""
    numbers = read_numbers(table)
    if numbers.strays and np.isnan(numbers.values).all(axis=0).any():
        return False
    totals = numbers.values.sum(axis=1)
    return bool(np.mean((totals > 0) & (np.abs(totals - 1) > SUM_SLACK)) < 0.01)


def _first_label_names(outputs: list[Output]) -> list[Hashable] | None:
    """Where y has no names, the first voter that has some fixes the order of the labels."""
    for output in outputs:
        columns = output.columns
        if not columns:
            continue
        numbered = pair_names(columns, range(len(columns)))
        if numbered.is_complete and all(as_number(str(column)) is not None for column in columns):
            continue  # bare numbers are positions, and no names
        if numbered.is_complete and (np.diff(numbered.positions) < 0).any():
            warn(
                f"y does not name its labels, so they are taken to be {listed(columns)} in"
                " that order, and not in the order of their numbers. Pass y as a frame to say so."
            )
        return columns
    return None


def _with_classes_of(tables: dict[str, Output], classes: Array) -> Array:
    """Add the classes that y lacks, but that the voters have columns for."""
    extras: list[Hashable] = []
    widest_unnamed = 0
    for name, table in tables.items():
        if table.columns is None:
            widest_unnamed = max(widest_unnamed, table.values.shape[1])
        elif len(table.columns) > len(classes):
            with blame(name):
                extras += _extra_labels(table.columns, table.values, classes)
    classes = with_extra_labels(classes, extras)
    if classes.dtype.kind in "iu" and classes[0] == 0 and classes[-1] < widest_unnamed:
        return np.arange(widest_unnamed).astype(classes.dtype)  # y holds codes
    return classes


def _extra_labels(columns: Names, values: Array, classes: Array) -> list[Hashable]:
    """The labels of the other columns, where some columns are all the classes as they are."""
    labels = list(columns)
    if type_of(classes) == "numbers":  # a CSV file turns the names into text
        labels = [as_number(str(column)) for column in columns]
    elif type_of(classes) == "text":
        labels = [str(column) for column in columns]
    codes = find_codes(classes, np.array(labels, dtype=object))
    if len(set(codes[codes >= 0])) < len(classes) or None in labels:
        return []
    others = np.flatnonzero(codes < 0).tolist()
    if others and not sums_to_one(values):
        raise _no_probabilities([columns[i] for i in others], classes)
    extras = [labels[i] for i in others]
    return [label for label in extras if type_of(np.array([label])) == type_of(classes)]


def _learn_columns(
    voter: str, table: Output, classes: Array, layout: Layout
) -> dict[str, Hashable]:
    assert table.columns is not None
    names = [str(column) for column in table.columns]
    if len(set(names)) < len(names):
        raise ValueError(f"Its columns {table.columns} are not unique.")
    labels = layout.column_labels(voter, table.columns, classes)
    if labels is None:
        labels = classes.tolist()
        check_unknown_columns(voter, table, classes, quietly=are_positions(labels, table.columns))
    return dict(zip(names, labels, strict=True))


def check_unknown_columns(voter: str, table: Output, classes: Array, quietly: bool) -> None:
    """Allow columns that name no class to be read by position, if they are probabilities."""
    assert table.columns is not None
    if not sums_to_one(table.values):
        raise _no_probabilities(table.columns, classes)
    if not quietly:
        warn_of_positions(table.columns, classes.tolist(), f"the output of voter {voter!r}")


def _no_probabilities(columns: Names, classes: Array) -> ValueError:
    return ValueError(
        f"Its columns {listed(columns)} are none of the classes {listed(classes.tolist())}, and its"
        " rows are far from summing to 1. Keep only the columns of the classes' probabilities."
    )


def _warn_if_numbers_are_labels(voter: str, columns: Names, classes: Array) -> None:
    if type_of(classes) == "numbers" and {as_number(str(c)) for c in columns} & set(classes):
        warn(
            f"Voter {voter!r} has the columns {listed(columns)}, and y has"
            f" {listed(classes.tolist())}. The columns are read as positions among the sorted"
            " labels of y. If they are labels themselves, give fit rows of every class."
        )


def _warn_of_misspelt_keys(missing: list[str], unknown: list[str]) -> None:
    by_words = {tuple(words_of(name)): name for name in missing}
    for key in unknown:
        if voter := by_words.get(tuple(words_of(key))):
            warn(f"The key {key!r} names no voter, and is ignored, so {voter!r} abstains.")


def _warn_of_new_workers(names: list[str]) -> None:
    warn(
        f"X has {listed(names)}, which fit never saw, so they are ignored. If they are voters, fit"
        " again with a column or key for each, even an empty one. If not, leave them out of X."
    )


def _default_number(name: str) -> int | None:
    found = _DEFAULT_NAME.fullmatch(name)
    return int(found[1]) if found else None
