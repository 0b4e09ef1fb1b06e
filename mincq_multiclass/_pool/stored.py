"""Stored predictions as a source of votes, and as a pool whose voters are all fitted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._theory.sources import VoteSource, take_voters
from .._theory.votes import TIE, are_shares, as_shares, normalise, share_totals
from .._typing import Array
from .._warnings import warn
from .adapter import VoterAdapter
from .pools import Pool
from .stored_input import Output, Predictions, as_floats
from .stored_layout import Stored, find_voters, learn_layout, match, no_answer_error, stray_answers
from .voters import Voter, blame

# float32 can round a probability this far past 1.
_ROUNDING = 1e-6
# Rows are recognised by the votes of the first voters, up to this many numbers. Labels say less
# than probabilities do, so they need more.
_LABEL_CELLS, _PROBABILITY_CELLS = 128, 32


class StoredVotes(VoteSource):
    """The votes of the voters `names`. Probabilities are checked as they are read."""

    def __init__(
        self,
        predictions: Predictions,
        adapter: VoterAdapter,
        layout: dict[str, Any],
        names: list[str],
        y: Array | None,
        weight: Array | None,
        outputs: list[Output] | None = None,
    ) -> None:
        self.names, self.cube = names, predictions.cube
        self.places = np.array(find_voters(predictions, layout, names))
        self.stored: list[Stored] = []
        self.strays: dict[str, list[Any]] = {}
        outputs = outputs or predictions.outputs(self.places.tolist())
        for name, output in zip(names, outputs, strict=True):
            with blame(name):
                self.stored.append(match(name, output, adapter, layout))
            if strays := stray_answers(output, self.stored[-1]):
                self.strays[name] = strays
        n_rows = len(self.stored[0].values)
        y = np.empty((n_rows, 0)) if y is None else y
        check_rows(n_rows, y, names[0], len(predictions.names))
        super().__init__(len(names), len(adapter.classes), adapter.multilabel, y, weight)

    def warn_of_strays(self) -> "StoredVotes":
        if self.strays:
            shown = {name: answers[:3] for name, answers in list(self.strays.items())[:3]}
            warn(
                f"{len(self.strays)} of the voters gave answers that are none of the labels, such"
                f" as {shown}. These count as abstentions; mark them as None to say so."
            )
        return self

    def sample(self, rows: Array) -> Array:
        hard = self.multilabel or self.stored[self.voters[0]].targets is None
        cells = _LABEL_CELLS if hard else _PROBABILITY_CELLS
        voters = self.voters[: max(2, cells // self.n_outputs)]
        return as_shares(self._block(rows, voters), self.n_outputs)

    def _blocks(self, rows: slice) -> Iterator[Array]:
        return (self._block(rows, group) for group in self._voter_groups(rows))

    def _block(self, rows: slice | Array, voters: Array) -> Array:
        cube, places = self.cube, self.places[voters]
        if cube is not None and cube.dtype.kind in "biuf" and cube.shape[2] == self.n_outputs:
            if isinstance(rows, slice):
                return self._checked(as_floats(take_voters(cube[rows], places)), voters)
            return self._checked(as_floats(cube[rows[:, None], places]), voters)
        outputs = [(self.stored[j].values[rows], self.stored[j].targets) for j in voters]
        if all(targets is None and values.min() >= 0 for values, targets in outputs):
            return np.column_stack([values for values, _ in outputs])
        block = np.zeros((len(outputs[0][0]), len(voters), self.n_outputs))
        for j, votes, (values, targets) in zip(voters, block.swapaxes(0, 1), outputs, strict=True):
            if targets is None:  # no answer leaves zeros, which are an abstention
                votes[np.arange(len(values)), values] = values >= 0
                continue
            with blame(self.names[j]):
                values = as_floats(values)
            if values.ndim == 1:
                votes[:, 0], votes[:, 1] = 1 - values, values
            else:
                if len(targets) < self.n_outputs:
                    votes[np.isnan(values[:, 0])] = np.nan
                votes[:, targets] = values
        return self._checked(block, voters)

    def _checked(self, block: Array, voters: Array) -> Array:
        if not self.multilabel and are_shares(block, share_totals(block)):
            return block
        most = block.max()
        if np.isnan(most):
            missing = np.isnan(block)
            if not self.multilabel and (partly := missing != missing[..., :1]).any():
                name = self.names[voters[np.nonzero(partly)[1][0]]]
                raise ValueError(
                    f"Voter {name!r} has a row in which only some probabilities are missing."
                    " To abstain, leave out all of them."
                )
            block = np.where(missing, 0.5 if self.multilabel else 0.0, block)
            most = block.max()
        least = block.min()
        if least < -_ROUNDING or most > 1 + _ROUNDING:
            wrong = (block < -_ROUNDING) | (block > 1 + _ROUNDING)
            j = np.nonzero(wrong)[1][0]
            raise ValueError(
                f"Voter {self.names[voters[j]]!r}: Probabilities must lie in [0, 1]; got"
                f" {block[:, j].min():g} to {block[:, j].max():g}."
            )
        if least < -TIE or most > 1 + TIE:
            block = block.clip(0, 1)
        return block if self.multilabel else normalise(block)


def check_rows(n_rows: int, y: Array, name: str, n_voters: int) -> None:
    if n_rows != len(y):
        hint = " Rows come first in X, and voters second." * (n_voters == len(y))
        raise ValueError(
            f"X and y have inconsistent numbers of samples: voter {name!r} has {n_rows} rows, and"
            f" y has {len(y)}.{hint}"
        )
    if n_rows == 0:
        raise ValueError("X has 0 samples; at least one is required.")


class StoredPool(Pool):
    def __init__(
        self, predictions: Predictions, adapter: VoterAdapter, target: Array, weight: Array | None
    ) -> None:
        names = predictions.names
        outputs = predictions.outputs(list(range(len(names))))
        check_rows(len(outputs[0].values), target, names[0], len(names))
        adapter, layout = learn_layout(predictions, outputs, adapter)
        y = adapter.encode(target)
        self.votes = StoredVotes(predictions, adapter, layout, names, y, weight, outputs)
        self._check_answers(adapter.classes)
        self.votes.warn_of_strays()
        soft = adapter.soft or any(
            _gives_probabilities(stored, adapter) for stored in self.votes.stored
        )
        voters = [Voter(name, "precomputed", frozen=True) for name in names]
        super().__init__(replace(adapter, soft=soft), voters, y, weight)
        self.layout, self._unread = layout, np.arange(len(names))

    def held_out_votes(self, voters: Array, keep_votes: bool) -> VoteSource:
        self._unread = np.setdiff1d(self._unread, voters)
        return self.votes.select(voters)

    def refit(self, voters: Array) -> list[Voter]:
        if len(self._unread):
            self.votes.select(self._unread).check()
        return [self.voters[j] for j in voters]

    def rows(self, voters: Array) -> VoteSource:
        return self.votes.select(voters)

    def _check_answers(self, classes: Array) -> None:
        unscaled = []
        for name, (values, targets) in zip(self.votes.names, self.votes.stored, strict=True):
            with blame(name):
                first = values[:100] if targets is None else as_floats(values[:100])
                answered = any(
                    (rows >= 0 if targets is None else ~np.isnan(as_floats(rows))).any()
                    for rows in (first, values)
                )
            if not answered:
                raise no_answer_error(name, self.votes.strays.get(name, []), classes)
            if first.ndim == 2 and not self.votes.multilabel:
                totals = first.sum(axis=1)
                unscaled += [name] if ((totals > 0) & (abs(totals - 1) > 0.05)).any() else []
        if unscaled:
            self.votes.check()
            warn(
                f"The probabilities of the voters {unscaled[:10]} do not sum to 1 over the classes,"
                " and are rescaled. In an array, the axes must be (rows, voters, classes)."
            )


def _gives_probabilities(stored: Stored, adapter: VoterAdapter) -> bool:
    if adapter.multilabel:
        return stored.values.dtype.kind not in "biu"
    return stored.targets is not None
