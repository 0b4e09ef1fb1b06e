"""Stored predictions during `fit`: a pool whose voters are all fitted."""

from dataclasses import replace

import numpy as np

from .._decision.rule_learner import RuleLearner
from .._messages import listed
from .._names import as_number
from .._theory.sources import LabelledVotes, VoteSource
from .._typing import Array
from .._voters.adapter import VoterAdapter
from .._voters.labels import type_of
from .._voters.pool import HeldOut
from .._voters.voter import Voter, blame
from .._warnings import warn
from .containers import Predictions
from .hints import TAGS_HINT, explaining_long_table, free_text_hint
from .layout import learn_layout, sums_to_one
from .matching import Matched, check_direction, lean_to_first_class
from .votes import StoredVotes

_CLEAR_LEAN = 2  # in standard errors


class StoredPool:
    def __init__(
        self, predictions: Predictions, adapter: VoterAdapter, target: Array, weight: Array | None
    ) -> None:
        names = predictions.names
        outputs = predictions.outputs(range(len(names)))
        with explaining_long_table(names, [output.values for output in outputs], adapter.classes):
            predictions.check_same_rows(len(outputs[0].values), target)
            adapter, self.layout = learn_layout(predictions, outputs, adapter)
            self.y = adapter.encode(target)
            self.weight = weight
            self.votes = StoredVotes(predictions, adapter, self.layout, names, outputs)
            _refuse_unreadable_voters(self.votes, adapter.classes)
        counted = slice(None) if weight is None or weight.all() else weight > 0
        self._silent = np.array([not own.on(counted).has_answer for own in self.votes.matched])
        silent = [names[j] for j in np.flatnonzero(self._silent)]
        self.layout = replace(self.layout, silent=silent, sparse=self.votes.are_sparse_labels)
        self.votes.layout = self.layout  # `sample` needs to know who is silent
        leans = {}
        for name, output, matched in zip(names, outputs, self.votes.matched, strict=True):
            if name in self.layout.probabilities and matched.has_answer:
                leans[name] = lean_to_first_class(matched.on(counted), self.y[counted])
                with blame(name):
                    check_direction(name, output, leans[name], adapter.classes)
        _warn_if_turned_round(leans, adapter.classes)
        _warn_of_rescaling(self.votes)
        self.votes.warn_of_strays()
        soft = any(_gives_probabilities(matched, adapter) for matched in self.votes.matched)
        self.adapter = replace(adapter, soft=adapter.soft or soft)
        self.voters = [Voter(name, "precomputed", frozen=True) for name in names]
        self._unread = np.arange(len(names))

    def voting(self, voter_indices: Array) -> Array:
        names = [self.voters[j].name for j in voter_indices if self._silent[j]]
        if len(names) == len(voter_indices):
            raise ValueError(f"Voter {names[0]!r} has no valid answer: all votes are missing.")
        if names:
            warn(
                f"The voters {listed(names)} have no vote on any of these rows, and get weight 0."
                f" That is {len(names)} of {len(voter_indices)}. Their later votes count only under"
                " classwise calibration of hard votes, and not if max_voters is under the number"
                " of voters."
            )
        return voter_indices[~self._silent[voter_indices]]

    def coverage(self, voter_indices: Array) -> Array:
        if len(voter_indices) == 0:
            return np.empty(0)
        return LabelledVotes(self.votes.select(voter_indices), self.y, self.weight).coverage()

    def held_out_votes(self, learner: RuleLearner) -> HeldOut:
        voter_indices = learner.voter_indices
        self._unread = np.setdiff1d(self._unread, voter_indices)
        source = LabelledVotes(self.votes.select(voter_indices), self.y, self.weight)
        return HeldOut(source, voter_indices, len(self.y))

    def refit(self, voter_indices: Array) -> list[Voter]:
        if len(self._unread):  # votes that nothing is learned from must be valid too
            self.votes.select(self._unread).check()
        return [self.voters[j] for j in voter_indices]

    def rows(self, voter_indices: Array) -> VoteSource:
        return self.votes.select(voter_indices)


def _refuse_unreadable_voters(votes: StoredVotes, classes: Array) -> None:
    """Refuse a voter whose answers are all strays.

    It only abstains if voters that do vote use the same marks, as labelling functions do with -1.
    """
    silent = np.array([not matched.has_answer for matched in votes.matched])
    marks = {_mark(stray) for j in np.flatnonzero(~silent) for stray in votes.matched[j].strays}
    marks.add("")  # a column of blank text can be nothing but a voter that never answered
    for j in np.flatnonzero(silent):
        strays = votes.matched[j].strays
        if not marks.issuperset(map(_mark, strays)):
            expected = "probabilities must be numbers"
            if votes.matched[j].targets is None:
                expected = f"the labels of y are {type_of(classes)} such as {classes[:3].tolist()}"
            raise ValueError(
                f"Voter {votes.names[j]!r} has no valid answer: it gives"
                f" {type_of(np.array(strays[:1]))} such as {strays[:3]}, and {expected}."
                + (TAGS_HINT if votes.multilabel else free_text_hint([strays]))
            )


def _mark(stray: object) -> object:
    """The same for -1, -1.0 and "-1"."""
    number = as_number(str(stray))
    return str(stray).strip().casefold() if number is None else number


def _warn_if_turned_round(leans: dict[str, float], classes: Array) -> None:
    """Warn if most of the single probabilities seem to be those of the first class."""
    turned = [name for name, lean in leans.items() if lean > _CLEAR_LEAN]
    if 2 * len(turned) > len(leans):
        first, second = classes.tolist()
        warn(
            f"One probability a row is taken for that of the class {second!r}, but those of the"
            f" voters {listed(turned)} are higher on the rows of {first!r}. If they are"
            f" probabilities of {first!r}, pass 1 - X, or give each voter a column for each class."
        )


def _warn_of_rescaling(votes: StoredVotes) -> None:
    unscaled = [
        name
        for name, matched in zip(votes.names, votes.matched, strict=True)
        if matched.values.ndim == 2
        and not votes.multilabel
        and not sums_to_one(matched.values[:100])
    ]
    if unscaled:
        votes.check()  # a value out of range is an error, which comes first
        warn(
            f"The probabilities of the voters {listed(unscaled)} do not sum to 1 over the classes,"
            " and are rescaled. In an array, the axes must be (rows, voters, classes)."
        )


def _gives_probabilities(matched: Matched, adapter: VoterAdapter) -> bool:
    if adapter.multilabel:
        return matched.values.dtype.kind not in "biu"
    return matched.targets is not None
