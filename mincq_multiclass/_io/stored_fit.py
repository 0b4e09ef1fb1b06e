"""Finding out, in `fit`, what stored predictions mean, and checking that on the labelled rows."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from .._chunks import row_chunks
from .._messages import blame, listed
from .._table.sparse import in_quickest_form
from .._table.targets import Targets
from .._typing import Array
from .._validation import has_positive_class
from .classes import ClassCoding, unclear_minus_one
from .hard_votes import Answers
from .keys import as_number
from .labels import Coding, LabelCoding
from .layout import Layout
from .long_votes import joint_output, scattered_scores
from .names import Pairing, mentions
from .outputs import Output, WideTable
from .pairing_check import check_pairing, fit_as_given, fits_best, rows_to_check
from .soft_votes import (
    further_classes,
    holds_probabilities,
    holds_tags,
    labels_of_outputs,
    other_tags,
    pair_in_fit,
    read_numbers,
    sums_to_one,
)
from .stored import StoredTable, cube_of, read_scores
from .targets import no_targets, targets_by_id, with_weights
from .vocabulary import missing_cells

ReadTargets = Callable[[Coding], Targets]
_FIRST_ROWS = slice(1000)
# Voters are a sparse crowd if they give under this share of the votes.
SPARSE_SHARE = 0.5


def read_stored_in_fit(
    X: Any, y: Any, sample_weight: Any, coding: Coding
) -> tuple[StoredTable, Targets]:
    """Read all the voters. `coding` is that of y, to which the votes may add classes or names."""
    wide = WideTable(X)
    positions = list(range(len(wide.names)))
    if not positions:
        raise ValueError("X holds no voter's predictions.")
    if wide.long is None:
        outputs = dict(zip(wide.names, wide.read(positions), strict=True))
    else:
        outputs = joint_output(wide.long)
    n_rows = len(wide.long or next(iter(outputs.values())).cells)

    def read_targets(coding: Coding) -> Targets:
        if y is None:
            return with_weights(no_targets(coding, n_rows), X, sample_weight)
        targets = targets_by_id(coding, X, y, sample_weight)
        wide.check_rows(n_rows, len(targets))
        return targets

    layout = Layout(wide.names, named=wide.given_names is not None, long=wide.long is not None)
    if isinstance(coding, LabelCoding):
        reading: _Reading = _LabelReading(wide, outputs, layout, coding, read_targets)
    else:
        reading = _ClassReading(wide, outputs, layout, coding, read_targets)
    table = reading.table()
    reading.check(table, rows_to_check(reading.targets))
    table.layout = with_coverage(table.layout, _coverage(table, reading.targets))
    return table, reading.targets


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
        self.inexact: set[str] = set()  # the voters that were not paired by the labels' own names

    def table(self) -> StoredTable:
        wide = self.wide
        layout = self.layout
        scores = read_scores(self.outputs, self.coding, layout, in_fit=True)
        listed_votes = None if self.answers is None else self.answers.class_votes()
        if wide.long is not None and scores:
            title, own_scores = scores.popitem()
            listed_votes = scattered_scores(wide.long, own_scores, self.coding)
            layout = layout.read_alike(title, wide.names)
        held = None if listed_votes is None else in_quickest_form(listed_votes)
        cube = cube_of(wide, list(range(len(wide.names))), self.coding)
        return StoredTable(wide.names, self.coding, layout, held, scores, cube, wide.ids)

    def check(self, table: StoredTable, rows: Array) -> None:
        """Refuse a voter whose outputs fit these labelled rows better in another order."""
        for name in self._suspects(table, rows) if len(rows) else ():
            remedy = "Name its columns by the labels, or spell its answers as y does."
            if name in self.layout.probabilities:
                remedy = "If it gives the probability of the first class, pass 1 - X."
            with blame(name):
                check_pairing(*self._pooled(table, rows, {name}), self.coding.labels, remedy)

    def _suspects(self, table: StoredTable, rows: Array) -> list[str]:
        """List the voters to check, which are those that were not paired by the labels' names."""
        return [name for name in self.outputs if name in self.inexact]

    def _pooled(self, table: StoredTable, rows: Array, names: set[str]) -> tuple[Array, Array]:
        """Average the shares of some voters on the rows where any votes. Also return y there."""
        voters = np.flatnonzero([name in names or self.layout.long for name in table.names])
        votes = table.block(rows, voters)
        counts = votes.cast_weight(np.ones(len(voters)))
        has_vote = (counts > 0).all(axis=1) & self.targets.take(rows).has_all_labels()
        shares = votes.cast_sum(np.ones(len(voters)))[has_vote] / counts[has_vote]
        return shares, self.targets.y[rows[has_vote]]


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
        if len(coding.classes) == 0:
            coding = labels_of_outputs(list(outputs.values()))
        if wide.has_two_levels and set(wide.names) == set(map(str, coding.names or [])):
            raise ValueError(
                "X's columns must be (voter, label), and its first level names the labels. Pass"
                " X.swaplevel(axis=1)."
            )
        self.coding = coding
        self.targets = read_targets(coding)
        n_labels = len(coding.classes)
        named = {name: output.columns for name, output in outputs.items() if output.columns}
        named = {name: columns for name, columns in named.items() if len(columns) == n_labels}
        if coding.names is None:  # the first voter with names gives them; bare numbers are none
            words = (c for c in named.values() if np.isnan([as_number(name) for name in c]).any())
            self.coding = replace(coding, names=next(words, None))

        tagged = [name for name, output in outputs.items() if holds_tags(output.cells, n_labels)]
        others = other_tags([outputs[name] for name in tagged], self.coding)
        self.layout = replace(layout, tagged=tagged, other_tags=others)
        self.inexact = set(outputs).difference(named, tagged)
        for name, columns in named.items():
            with blame(name):
                pairing = self.coding.pair(columns, "its output")
            self.layout.columns[name] = _by_column(columns, pairing.codes.tolist())
            if pairing.by != "name" or coding.names is None:
                self.inexact.add(name)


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
        if len(coding.classes) < 2 and not tables:
            coding = _with_classes_of_probabilities(coding, list(outputs.values()))
        self.coding = coding
        self.layout = replace(layout, tables=list(tables))
        self.targets = read_targets(coding)
        self._read_targets = read_targets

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
        self.coding.check_two_classes()
        if coding.y_in_codes:
            self.inexact = set(outputs)

    def check(self, table: StoredTable, rows: Array) -> None:
        is_borne_out = len(rows) > 0
        if self.unproven and is_borne_out:
            is_borne_out = fits_best(*self._pooled(table, rows, set(self.unproven)))
        if self.unproven and not is_borne_out:
            raise ValueError(
                f"The voters {listed(self.unproven)} do not name the classes"
                f" {listed(self.coding.labels)}, and the labelled rows do not bear out reading"
                " them in that order. A single probability is that of the second class; if it"
                " is that of the first, pass 1 - X. With too few labels to tell, give each voter a"
                " column for each class, named by its label."
            )
        super().check(table, rows)
        if len(rows) and (self.layout.recoded or self.coding.y_in_codes):
            remedy = "Spell the voters' answers as y does."
            check_pairing(*self._pooled(table, rows, self.inexact), self.coding.labels, remedy)

    def _suspects(self, table: StoredTable, rows: Array) -> list[str]:
        """Clear most voters at once, by the half of the rows on which their check would begin."""
        if self.layout.long or not self.inexact:
            return super()._suspects(table, rows)
        rows = rows[::2]
        voters = np.flatnonzero([name in self.inexact for name in table.names])
        suspects = []
        for part in row_chunks(len(voters), len(rows) * table.n_outputs):
            is_clear = fit_as_given(table.block(rows, voters[part]).shares(), self.targets.y[rows])
            suspects += [table.names[j] for j in voters[part][~is_clear]]
        return suspects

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
            self.inexact.add(name)
        if pairing.by == "sorting":
            self.unproven.append(name)

    def _check_sums(self, table: Output, pairing: Pairing) -> None:
        """Refuse columns that are no probabilities of classes. Other scores are rescaled."""
        numbers = read_numbers(table.cells[_FIRST_ROWS])
        if sums_to_one(numbers):
            return
        if len(pairing.codes) < len(self.coding.classes) and not np.isnan(numbers).all():
            lacking = np.delete(self.coding.classes, pairing.codes).tolist()
            raise ValueError(
                f"It has no column for the classes {listed(lacking)}, and its rows do not sum to 1"
                " without them. Give it a column for each class."
            )
        if not (numbers.sum(axis=1) > 1).any():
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
        self.inexact.update(names)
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
        answers = Answers.read(outputs, self.coding, self.wide.long)
        if len(self.coding.classes) == 0 and -1 in map(as_number, answers.labels):
            raise unclear_minus_one()
        self.layout = answers.with_own_coding(self.coding, self.targets, self.layout)
        if self.layout.recoded:
            self.coding.check_sorted(f"The output of the voters {listed(self.layout.recoded)}")
            self.inexact.update(self.layout.recoded)
        self.answers = answers.matched(self.coding, self.layout)

        is_open = not (has_all_classes or self.coding.is_declared)
        if is_open and not self.layout.recoded and self.targets.is_labelled is not None:
            self.coding = self.coding.with_classes(self.answers.further_classes(self.targets), "X")
            self.targets = self._read_targets(self.coding)
            self.answers = answers.matched(self.coding, self.layout)
        self.coding.check_two_classes()
        self.answers.check_spelling(in_fit=True)
        if is_open:
            winners = self.answers.row_winners(self.targets.counted_rows())
            self.layout = replace(self.layout, non_classes=winners)


def _with_classes_of_probabilities(coding: ClassCoding, outputs: list[Output]) -> ClassCoding:
    """Add the classes 0 and 1, if y lacks them and voters give one probability a row."""
    if not any(holds_probabilities(output.cells, coding) for output in outputs):
        return coding
    if not set(coding.labels) <= {0, 1}:
        coding.check_two_classes()
    return coding.with_classes([code for code in (0, 1) if code not in coding.labels], "X")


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
        presences = table.stored_votes.presences(is_counted * 1.0)
        coverage[table.is_held] = np.round(presences / is_counted.sum(), 12)
    for j, scores in enumerate(table.scores):
        if scores is not None and table.may_hold_nan:
            is_nan = np.isnan(scores.values).reshape(table.n_rows, -1)
            coverage[j] = 1 - is_nan[is_counted].all(axis=1).mean()
    return coverage
