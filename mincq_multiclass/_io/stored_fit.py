"""Finding out, in `fit`, what stored predictions mean, and checking that on the labelled rows."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from .._messages import blame, listed
from .._table.targets import Targets
from .._typing import Array
from .._validation import has_positive_class
from .classes import ClassCoding, unclear_minus_one
from .hard_votes import Answers
from .keys import as_number
from .labels import Coding, LabelCoding
from .layout import Layout
from .names import Pairing, mentions
from .outputs import Output, WideTable
from .pairing_check import check_pairing, fits_best, rows_to_check
from .soft_votes import (
    further_classes,
    holds_probabilities,
    holds_tags,
    pair_in_fit,
    read_numbers,
    sums_to_one,
)
from .stored import StoredTable, cube_of, read_scores
from .vocabulary import missing_cells

ReadTargets = Callable[[Coding], Targets]
_FIRST_ROWS = slice(1000)
# Voters are a sparse crowd if they give under this share of the votes.
SPARSE_SHARE = 0.5


def read_stored_in_fit(
    wide: WideTable, coding: Coding, read_targets: ReadTargets
) -> tuple[StoredTable, Targets]:
    """Read all the voters. `coding` is that of y, to which the votes may add classes or names."""
    positions = list(range(len(wide.names)))
    if not positions:
        raise ValueError("X holds no voter's predictions.")
    outputs = dict(zip(wide.names, wide.read(positions), strict=True))
    layout = Layout(wide.names, named=wide.given_names is not None)
    if isinstance(coding, LabelCoding):
        reading: _Reading = _LabelReading(wide, outputs, layout, coding, read_targets)
    else:
        reading = _ClassReading(wide, outputs, layout, coding, read_targets)

    coding, layout, targets = reading.coding, reading.layout, reading.targets
    scores = read_scores(outputs, coding, layout, in_fit=True)
    held = None if reading.answers is None else reading.answers.class_votes()
    table = StoredTable(wide.names, coding, layout, held, scores, cube_of(wide, positions, coding))
    reading.check(table, rows_to_check(targets))
    table.layout = with_coverage(layout, _coverage(table, targets))
    return table, targets


def with_coverage(layout: Layout, coverage: Array) -> Layout:
    """Record which voters never voted, or always did, from each one's share of the rows."""
    names = np.array(layout.names, dtype=object)
    return replace(
        layout,
        silent=names[coverage == 0].tolist(),
        always_voted=names[coverage == 1].tolist(),
        sparse=bool(0 < coverage.mean() < SPARSE_SHARE),
    )


class _Reading:
    """What the outputs of `fit` were found to mean."""

    coding: Coding
    layout: Layout
    targets: Targets
    answers: Answers | None = None

    def __init__(self, wide: WideTable, outputs: dict[str, Output]) -> None:
        self.wide = wide
        self.outputs = outputs
        self.inexact: list[str] = []  # the voters that were not paired by the labels' own names

    def check(self, table: StoredTable, rows: Array) -> None:
        """Refuse a voter whose outputs fit these labelled rows better in another order."""
        for j in np.flatnonzero(np.isin(table.names, self.inexact)).tolist() if len(rows) else ():
            remedy = "Name its columns by the labels, or spell its answers as y does."
            if table.names[j] in self.layout.probabilities:
                remedy = "If it gives the probability of the first class, pass 1 - X."
            with blame(table.names[j]):
                check_pairing(*self._pooled(table, rows, [j]), self.coding.labels, remedy)

    def _pooled(self, table: StoredTable, rows: Array, voters: list[int]) -> tuple[Array, Array]:
        """Average the shares of some voters on the rows where any votes. Also return y there."""
        votes = table.block(rows, np.array(voters))
        counts = votes.cast_weight(np.ones(len(voters)))
        has_vote = (counts > 0).all(axis=1)
        shares = votes.cast_sum(np.ones(len(voters)))[has_vote] / counts[has_vote]
        return shares, self.targets.y[rows[has_vote]]

    def _read_targets(self, read_targets: ReadTargets) -> None:
        self.targets = read_targets(self.coding)
        self.wide.check_rows(len(next(iter(self.outputs.values())).cells), len(self.targets))


class _LabelReading(_Reading):
    coding: LabelCoding

    def __init__(
        self,
        wide: WideTable,
        outputs: dict[str, Output],
        layout: Layout,
        coding: LabelCoding,
        read_targets: ReadTargets,
    ) -> None:
        super().__init__(wide, outputs)
        self.coding = coding
        self._read_targets(read_targets)
        n_labels = len(coding.classes)
        named = {name: output.columns for name, output in outputs.items() if output.columns}
        named = {name: columns for name, columns in named.items() if len(columns) == n_labels}
        if coding.names is None:  # the first voter with names gives them; bare numbers are none
            words = (c for c in named.values() if np.isnan([as_number(name) for name in c]).any())
            self.coding = replace(coding, names=next(words, None))

        tagged = [name for name, output in outputs.items() if holds_tags(output.cells, n_labels)]
        self.layout = replace(layout, tagged=tagged)
        self.inexact = [name for name in outputs if name not in named and name not in tagged]
        for name, columns in named.items():
            with blame(name):
                pairing = self.coding.pair(columns, "its output")
            self.layout.columns[name] = _by_column(columns, pairing.codes.tolist())
            if pairing.by != "name" or coding.names is None:
                self.inexact.append(name)


class _ClassReading(_Reading):
    coding: ClassCoding

    def __init__(
        self,
        wide: WideTable,
        outputs: dict[str, Output],
        layout: Layout,
        coding: ClassCoding,
        read_targets: ReadTargets,
    ) -> None:
        super().__init__(wide, outputs)
        if coding.may_skip_minus_one:
            raise unclear_minus_one()
        tables = {name: output for name, output in outputs.items() if output.is_table}
        _check_axes(list(tables.values()))
        for name, table in tables.items():
            coding = coding.with_classes(further_classes(table, coding), f"Voter {name!r}")
        coding.check_two_classes()
        self.coding = coding
        self.layout = layout
        self._read_targets(read_targets)

        self.unproven: list[str] = []  # the voters whose pairing the rows must also favour
        for name, table in tables.items():
            with blame(name):
                self._pair_table(name, table)
        columns = {name: output for name, output in outputs.items() if name not in tables}
        self._find_probabilities(columns)
        hard = {name: o for name, o in columns.items() if name not in self.layout.probabilities}
        if hard:
            widths = [table.cells.shape[1] for table in tables.values()]
            self._read_answers(hard, has_all_classes=len(coding.classes) in widths)
        if coding.y_in_codes:
            self.inexact = list(outputs)

    def check(self, table: StoredTable, rows: Array) -> None:
        if self.unproven:
            voters = np.flatnonzero(np.isin(table.names, self.unproven)).tolist()
            if not (len(rows) and fits_best(*self._pooled(table, rows, voters))):
                raise ValueError(
                    f"The voters {listed(self.unproven)} do not name the classes"
                    f" {listed(self.coding.labels)}, and the labelled rows do not bear out reading"
                    " them in that order. A single probability is that of the second class; if it"
                    " is that of the first, pass 1 - X. Or give each voter a column for each"
                    " class, named by its label."
                )
        super().check(table, rows)
        voters = np.flatnonzero(np.isin(table.names, self.inexact)).tolist()
        if len(rows) and (self.layout.recoded or self.coding.y_in_codes):
            remedy = "Spell the voters' answers as y does."
            check_pairing(*self._pooled(table, rows, voters), self.coding.labels, remedy)

    def _pair_table(self, name: str, table: Output) -> None:
        pairing = pair_in_fit(table, self.coding)
        self._check_sums(table, pairing)
        if pairing.by == "position":
            self.coding.check_sorted("Its output")
        if table.columns:
            labels = self.coding.classes[pairing.codes].tolist()
            self.layout.columns[name] = _by_column(table.columns, labels)
        # Bare numbers may be positions, even where text labels are spelt with the same digits.
        are_positions = table.columns and not isinstance(table.columns[0], str)
        if pairing.by != "name" or (are_positions and table.columns != self.coding.labels):
            self.inexact.append(name)
        if pairing.by == "sorting":
            self.unproven.append(name)

    def _check_sums(self, table: Output, pairing: Pairing) -> None:
        """Refuse columns that are no probabilities of classes. Other scores are rescaled."""
        numbers = read_numbers(table.cells[_FIRST_ROWS])
        if sums_to_one(numbers) or not (numbers.sum(axis=1) > 1).any():
            return
        are_whole = np.isin(numbers[~np.isnan(numbers)], (0, 1)).all()
        if are_whole and (self.wide.has_two_levels or pairing.by != "name"):
            raise ValueError(
                "Its cells are all 0 or 1, and do not sum to 1, so its columns look like several"
                " runs, and not like classes. Give each run a flat column of its own."
            )
        if table.columns and pairing.by in ("position", "sorting"):
            raise ValueError(
                f"Its columns {listed(table.columns)} are none of the classes"
                f" {listed(self.coding.labels)}, and its rows are far from summing to 1. Keep only"
                " the columns of the classes' probabilities."
            )

    def _find_probabilities(self, columns: dict[str, Output]) -> None:
        """Find the voters that give one probability a row.

        Beside them, so does one that says only 0 and 1, unless that would turn a label round.
        """
        coding = self.coding
        if len(coding.classes) != 2:
            return
        soft = set()
        for name, output in columns.items():
            with blame(name):
                if holds_probabilities(output.cells, coding):
                    soft.add(name)
        if not soft:
            return
        names = [name for name, o in columns.items() if name in soft or _fits_both(o.cells, coding)]
        self.layout = replace(self.layout, probabilities=names)
        self.inexact += names
        for name in soft:
            titles = [name, columns[name].title, *(columns[name].columns or [])]
            first, second = (any(mentions(t, label) for t in titles) for label in coding.labels)
            if second and not first:
                continue
            coding.check_sorted(f"The single probability of voter {name!r}")
            if not has_positive_class(coding.labels):
                self.unproven.append(name)
        self.unproven.sort()

    def _read_answers(self, outputs: dict[str, Output], has_all_classes: bool) -> None:
        answers = Answers.read(outputs, self.coding)
        self.layout = answers.with_own_coding(self.coding, self.targets, self.layout)
        if self.layout.recoded:
            self.coding.check_sorted(f"The output of the voters {listed(self.layout.recoded)}")
            self.inexact += self.layout.recoded
        self.answers = answers.matched(self.coding, self.layout)
        self.answers.check_spelling(in_fit=True)
        if not (has_all_classes or self.coding.is_declared):
            winners = self.answers.row_winners(self.targets.counted_rows())
            self.layout = replace(self.layout, non_classes=winners)


def _fits_both(cells: Array, coding: ClassCoding) -> bool:
    """Tell whether a column of 0 and 1 means as probabilities what it does as labels."""
    first, second = map(as_number, coding.labels)
    numbers = read_numbers(cells)
    is_number = ~np.isnan(numbers)
    if first == 1 or second == 0 or not (is_number.any() or missing_cells(cells).all()):
        return False
    return bool(np.isin(numbers[is_number], (0, 1)).all())


def _by_column(columns: list[Hashable], labels: list[Hashable]) -> dict[str, Hashable]:
    return dict(zip(map(str, columns), labels, strict=True))


def _check_axes(tables: list[Output]) -> None:
    if len({table.cells.shape for table in tables}) != 1 or len(tables) < 2:
        return
    numbers = np.stack([read_numbers(table.cells[:100]) for table in tables], axis=1)
    if not sums_to_one(numbers) and sums_to_one(numbers.swapaxes(1, 2)) and (numbers % 1 > 0).any():
        raise ValueError(
            "The probabilities sum to 1 over the voters, and not over the classes. The axes must"
            " be (rows, voters, classes): pass X.swapaxes(1, 2), or X.swaplevel(axis=1)."
        )


def _coverage(table: StoredTable, targets: Targets) -> Array:
    """Compute each voter's share of the rows that have weight."""
    is_counted = targets.row_weights() > 0
    coverage = np.ones(table.n_voters)
    if table.stored_votes is not None:
        coverage[table.is_held] = table.stored_votes.presences(is_counted * 1.0) / is_counted.sum()
    for j, scores in enumerate(table.scores):
        if scores is not None and table.may_hold_nan:
            is_nan = np.isnan(scores.values).reshape(table.n_rows, -1)
            coverage[j] = 1 - is_nan[is_counted].all(axis=1).mean()
    return coverage
