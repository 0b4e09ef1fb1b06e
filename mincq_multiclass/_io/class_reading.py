"""Telling labels from probabilities in `fit`, and pairing both with the classes."""

from dataclasses import replace

import numpy as np

from .._chunks import row_chunks
from .._messages import blame, listed
from .._typing import Array
from .._validation import has_positive_class
from .classes import ClassCoding, unclear_minus_one
from .hard_votes import MOST_CLASSES, Answers
from .keys import as_number
from .layout import Layout
from .names import Pairing, mentions
from .outputs import Output, WideTable
from .pairing_check import check_pairing, fit_as_given, fits_best
from .reading import Reading, ReadTargets, by_column
from .soft_votes import (
    further_classes,
    holds_probabilities,
    pair_in_fit,
    read_numbers,
    sums_to_one,
)
from .stored import StoredTable
from .vocabulary import missing_cells

_FIRST_ROWS = slice(1000)


class ClassReading(Reading):
    """A reading of votes for classes. It also finds the classes that y lacks."""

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
            self.layout.columns[name] = by_column(table.columns, labels)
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
    soft = [output.cells for output in outputs if holds_probabilities(output.cells, coding)]
    if not soft:
        return coding
    if not set(coding.labels) <= {0, 1}:
        coding.check_two_classes()
    numbers = np.unique([read_numbers(cells.ravel()) for cells in soft])
    if not coding.labels and len(numbers) <= MOST_CLASSES:
        raise ValueError(
            f"X holds only the values {listed(numbers.tolist())}, which may be grades or"
            " probabilities. Recode grades as whole numbers or words; for probabilities, pass"
            " classes=[0, 1]."
        )
    return coding.with_classes([code for code in (0, 1) if code not in coding.labels], "X")


def _fits_both(cells: Array, coding: ClassCoding) -> bool:
    """Tell whether a column of 0 and 1 means as probabilities what it does as labels."""
    first, second = map(as_number, coding.labels)
    numbers = read_numbers(cells)
    is_number = ~np.isnan(numbers)
    if first == 1 or second == 0 or not (is_number.any() or missing_cells(cells).all()):
        return False
    return bool(np.isin(numbers[is_number], (0, 1)).all())


def _check_axes(tables: list[Output]) -> None:
    if len({table.cells.shape for table in tables}) != 1 or len(tables) < 2:
        return
    numbers = np.stack([read_numbers(table.cells[:100]) for table in tables], axis=1)
    if not sums_to_one(numbers) and sums_to_one(numbers.swapaxes(1, 2)) and (numbers % 1 > 0).any():
        raise ValueError(
            "The probabilities sum to 1 over the voters, and not over the classes. The axes must"
            " be (rows, voters, classes): pass X.swapaxes(1, 2), or X.swaplevel(axis=1)."
        )
