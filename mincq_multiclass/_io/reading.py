"""What the stored outputs of `fit` mean, and the check of that on the labelled rows."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from .._messages import blame
from .._table.sparse import in_quickest_form
from .._table.targets import Targets
from .._typing import Array
from .hard_votes import Answers
from .keys import as_number
from .labels import Coding, LabelCoding
from .layout import Layout
from .long_votes import scattered_scores
from .outputs import Output, WideTable
from .pairing_check import check_pairing
from .soft_votes import (
    holds_tags,
    labels_of_outputs,
    other_tags,
)
from .stored import StoredTable, cube_of, read_scores

ReadTargets = Callable[[Coding], Targets]


class Reading:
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
        if len(rows) == 0:
            return
        for name in self._suspects(table, rows):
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


class LabelReading(Reading):
    """A reading of multi-label votes: lists of tags, or a column for each label."""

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
            self.layout.columns[name] = by_column(columns, pairing.codes.tolist())
            if pairing.by != "name" or coding.names is None:
                self.inexact.add(name)


def by_column(columns: list[Hashable], labels: list[Hashable]) -> dict[str, Hashable]:
    """Record the label of each named column, as `Layout.columns` holds it."""
    return dict(zip(map(str, columns), labels, strict=True))
