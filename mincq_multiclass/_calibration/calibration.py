"""From votes to probabilities: the terms add up to scores, which a link makes probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._chunks import spread
from .._table.table import VoteTable
from .._typing import Array
from .absences import Absences, OwnRows, Tally
from .consensus_terms import ConsensusLog
from .terms import PlainCount, SharedTerm, Term

CALIBRATIONS = ("auto", None, "temperature", "classwise")


@dataclass(frozen=True)
class Calibration:
    """Fitted terms for k voters and Q classes or labels, and a treatment of missing votes."""

    terms: list[Term]
    absences: Absences

    @property
    def classwise(self) -> bool:
        return not all(isinstance(term, SharedTerm) for term in self.terms)

    @property
    def reads_entries(self) -> bool:
        """True if it was learned from hard votes, of which it reads only those that were cast."""
        return any(isinstance(term, PlainCount | ConsensusLog) for term in self.terms)

    def tally(self, table: VoteTable, weights: Array, own_rows: OwnRows | None = None) -> Tally:
        """Prepare votes for the terms. A temperature reads them only once, so it holds none."""
        return Tally(table.held() if self.classwise else table, weights, self.absences, own_rows)

    def scores(self, tally: Tally) -> Array:
        """Compute the scores, (Q, n), shrunk on the rows where a voter is down."""
        scores = self.sum_of_terms(tally)
        if not tally.has_outage:
            return scores
        return shrink(scores, tally, tally.available_influence() ** self.absences.gamma)

    def sum_of_terms(self, tally: Tally) -> Array:
        """Compute the scores, (Q, n), before any shrinking."""
        scores = np.zeros_like(tally.vote)
        for term in self.terms:
            scores += term.scores(tally)
        return scores

    def trust_by_class(self, weights: Array) -> Array:
        """Compute how far class c's score rises as voter j's share goes from 0 to 1, (k, Q)."""
        return np.asarray(sum(term.rise(weights) for term in self.terms))

    def select(self, voter_indices: Array) -> "Calibration":
        """Keep only these voters."""
        return self._map_voters(lambda values, axis: values.take(voter_indices, axis))

    def spread(self, places: Array, n_voters: int) -> "Calibration":
        """Put the voters at these places in a larger pool, whose others have no coefficient."""
        return self._map_voters(lambda values, axis: spread(values, places, n_voters, 0, axis))

    def with_late_voters(self, late: Array) -> "Calibration":
        """Let the voters of a mask, (k,), which had no vote in `fit`, count without a weight."""
        if not (late.any() and self.reads_entries):
            return self
        terms = [term.with_late_voters(late) for term in self.terms]
        return Calibration(terms, replace(self.absences, late=self.absences.late | late))

    def to_state(self) -> dict[str, Any]:
        """Convert to plain data, so that saved files hold none of these classes."""
        terms = [(type(term).__name__, dict(vars(term))) for term in self.terms]
        return {"terms": terms, "absences": dict(vars(self.absences))}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Calibration":
        """Rebuild a calibration from what `to_state` gave."""
        terms = [Term.kinds[kind](**fields) for kind, fields in state["terms"]]
        return cls(terms, Absences(**state["absences"]))

    def _map_voters(self, change: Callable[[Array, int], Array]) -> "Calibration":
        """Apply `change` to each array that goes by voter, with the voters' axis."""

        def changed(part: Any, axes: dict[str, int]) -> Any:
            arrays = {name: getattr(part, name) for name in axes}
            new = {name: change(a, axes[name]) for name, a in arrays.items() if a is not None}
            return replace(part, **new) if new else part

        terms = [changed(term, term.voter_axes) for term in self.terms]
        return Calibration(terms, changed(self.absences, {"reliable": 0, "late": 0}))


def shrink(scores: Array, tally: Tally, kept: Array) -> Array:
    """Move scores, (Q, n), toward those of a row with no vote, keeping a share of each."""
    without_votes = tally.link.scores(tally.absences.fallback_vote)[:, None]
    return kept * scores + (1 - kept) * without_votes
