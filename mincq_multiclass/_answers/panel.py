"""`Panel`, the one fitted object for answers: all that predicts, scores and certifies."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._bounds.predicted import PredictedShares
from .._certify import holdout
from .._certify.certificates import Certificate
from .._certify.guard.doubts import find_doubt, refuse_unless_vouched
from .._certify.guard.record import RowHashes
from .._io.answers import Normalize, never_right, read_answers, read_labelled_answers
from .._io.layout import Layout
from .._io.outputs import WideTable
from .._table.answers import AnswerTable, LabelledAnswers
from .._table.problems import Multiclass
from .._typing import Array
from .._validation import check_promise
from .candidates import Candidates, first_best
from .confidence import Confidence, probabilities
from .seen import hash_answers

# If no voter is right on this many rows, the answers are probably written in another way.
_TOO_MANY_MISSES = 30


class Choices(NamedTuple):
    """Best candidate of each row."""

    cells: tuple[Array, Array]  # where its heaviest voter's answer stands in the table
    confidence: Array


@dataclass(frozen=True)
class Panel:
    names: list[str]  # the voters that are called
    weights: Array
    reliable: Array  # whether each voter nearly always answered in `fit`
    confidence: Confidence
    normalize: Normalize | None
    layout: Layout
    seen: RowHashes  # of a sample of the rows of `fit`
    admits_newcomers: bool = False

    def admitting(self, X: Any) -> "Panel":
        """Add the voters of X that `fit` never saw. They count toward an answer's voters."""
        names = self.layout.newcomers(X) if self.admits_newcomers else []
        if not names:
            return self
        return replace(
            self,
            names=self.names + names,
            weights=np.pad(self.weights, (0, len(names))),
            reliable=np.pad(self.reliable, (0, len(names))),
            layout=self.layout.with_newcomers(names),
        )

    def read(self, X: Any) -> AnswerTable:
        return read_answers(WideTable(X, as_written=True), self.layout, self.names, self.normalize)

    def read_labelled(self, X: Any, y: Any) -> LabelledAnswers:
        table = read_labelled_answers(X, y, self.layout, self.names, self.normalize)
        if not table.right.any() and table.answered.any(axis=1).sum() >= _TOO_MANY_MISSES:
            raise never_right(table)
        return table

    def choose(self, table: AnswerTable) -> Choices:
        candidates = Candidates.of(table.groups)
        scores = self.confidence.scores(candidates, self.weights)
        rows = np.arange(candidates.n_rows)
        cell_scores = candidates.by_cell(scores, -np.inf)
        counts = candidates.by_cell(np.diff(candidates.backers.indptr), 0)
        is_outvoted = counts < counts.max(axis=1, keepdims=True)
        cell_scores[is_outvoted & self._in_outage(table)[:, None]] = -np.inf
        first_voters = first_best(cell_scores)
        best = candidates.of_cell[rows, first_voters]
        backs_best = candidates.of_cell == best[:, None]
        heaviest = first_best(np.where(backs_best, self.weights, -np.inf))
        confidence = np.append(probabilities(candidates, scores), 0.0)[best]
        return Choices((rows, heaviest), confidence)

    def predict(self, table: AnswerTable) -> Array:
        cells = self.choose(table).cells
        answers = table.answers[cells]
        answers[~table.answered[cells]] = None
        return answers

    def errors_and_confidence(self, table: LabelledAnswers) -> tuple[Array, Array]:
        """Return each row's error and confidence, (n,). A row with no answer is an error."""
        choices = self.choose(table)
        return ~table.right[choices.cells], choices.confidence

    def ranked_shares(self, table: LabelledAnswers) -> PredictedShares:
        """Sort each row's probabilities, falling, and find the rank of its likeliest right one.

        The rank is −1 where none is right.
        """
        candidates = Candidates.of(table.groups)
        rows = candidates.rows
        shares = probabilities(candidates, self.confidence.scores(candidates, self.weights))
        order = np.lexsort([-shares, rows])
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        width = max(ranks.max(initial=0) + 1, 2)
        ranked = np.zeros((candidates.n_rows, width))
        ranked[rows, ranks] = shares[order]
        right = np.zeros(ranked.shape, dtype=bool)
        right[rows, ranks] = candidates.are_right(table.right)[order]
        truth = np.where(right.any(axis=1), right.argmax(axis=1), -1)
        return PredictedShares(ranked, truth, Multiclass())

    def certify(
        self, table: LabelledAnswers, delta: float, max_risk: float | None, assume_fresh: bool
    ) -> Certificate:
        delta, max_risk = check_promise(delta, max_risk)
        given = hash_answers(table.without(self.layout.silent), np.arange(len(table.answers)))
        doubt = refuse_unless_vouched(find_doubt(self.seen, given), assume_fresh)
        errors, confidence = self.errors_and_confidence(table)
        if max_risk is None:
            certificate = holdout.holdout(errors, "zero-one", delta)
        else:
            certificate = holdout.with_abstention(errors, confidence, max_risk, delta)
        return replace(certificate, doubt=doubt)

    def _in_outage(self, table: AnswerTable) -> Array:
        """Mark the rows that lack the main voters, without which the scores say little, (n,)."""
        is_down = ~table.answered & self.reliable
        return is_down @ self.weights > 0.5
