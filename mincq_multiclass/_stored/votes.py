"""Stored predictions as a source of votes, and as a pool whose voters are all fitted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._theory.sources import VoteSource, take_voters
from .._theory.votes import TIE, are_shares, as_shares, normalise, share_totals
from .._typing import Array
from .._voters.adapter import VoterAdapter
from .._voters.labels import type_of
from .._voters.pool import Pool
from .._voters.voter import Voter, blame
from .._warnings import warn
from .cells import LEAST_PROBABILITY, MOST_PROBABILITY, check_range
from .containers import Output, Predictions
from .layout import Layout, learn_layout, sums_to_one
from .matching import Matched, check_direction, match

# Rows are recognised by the votes of the first voters, up to this many numbers. Labels say less
# than probabilities do, so they need more.
_LABEL_CELLS = 128
_PROBABILITY_CELLS = 32


class StoredVotes(VoteSource):
    """The votes of the voters `names`. Probabilities are checked as they are read."""

    def __init__(
        self,
        predictions: Predictions,
        adapter: VoterAdapter,
        layout: Layout,
        names: list[str],
        y: Array | None,
        weight: Array | None,
        outputs: list[Output] | None = None,
    ) -> None:
        self.names = names
        self.cube = predictions.cube
        self.places = np.array(layout.find_voters(predictions, names))
        self.matched: list[Matched] = []
        outputs = outputs or predictions.outputs(self.places.tolist())
        n_rows = len(outputs[0].values)
        y = np.empty((n_rows, 0)) if y is None else y
        check_rows(n_rows, y, names[0], len(predictions.names))
        for name, output in zip(names, outputs, strict=True):
            with blame(name):
                self.matched.append(match(name, output, adapter, layout))
        super().__init__(len(names), len(adapter.classes), adapter.multilabel, y, weight)

    def warn_of_strays(self) -> None:
        pairs = zip(self.names, self.matched, strict=True)
        strays = [(name, matched.strays[:3]) for name, matched in pairs if matched.strays]
        if strays:
            warn(
                f"{len(strays)} of the voters gave answers that are none of the labels, or no"
                f" probability, such as {dict(strays[:3])}. These count as abstentions; mark them"
                " as None to say so."
            )

    def sample(self, rows: Array) -> Array:
        hard = self.multilabel or self.matched[self.voters[0]].targets is None
        cells = _LABEL_CELLS if hard else _PROBABILITY_CELLS
        voter_indices = self.voters[: max(2, cells // self.n_outputs)]
        return as_shares(self._block(rows, voter_indices), self.n_outputs)

    def _blocks(self, rows: slice) -> Iterator[Array]:
        return (self._block(rows, group) for group in self._voter_groups(rows))

    def _block(self, rows: slice | Array, voter_indices: Array) -> Array:
        cube = self.cube
        if cube is not None and cube.shape[2] == self.n_outputs:
            places = self.places[voter_indices]
            if isinstance(rows, slice):
                block = take_voters(cube[rows], places)
            else:
                block = cube[rows[:, None], places]
            return self._checked(block.astype(np.float64, copy=False), voter_indices)
        outputs = [self.matched[j] for j in voter_indices]
        if all(output.targets is None for output in outputs):
            codes = np.column_stack([output.values[rows] for output in outputs])
            if codes.min() >= 0:
                return codes
        n_rows = len(outputs[0].values[rows])
        block = np.zeros((n_rows, len(outputs), self.n_outputs))
        for shares, output in zip(block.swapaxes(0, 1), outputs, strict=True):
            _write_shares(shares, output.values[rows], output.targets)
        return self._checked(block, voter_indices)

    def _checked(self, block: Array, voter_indices: Array) -> Array:
        """Check the probabilities, and turn missing votes into equal shares."""
        if not self.multilabel and are_shares(block, share_totals(block)):
            return block
        most = block.max()
        if np.isnan(most):
            missing = np.isnan(block)
            if not self.multilabel and (partly := missing != missing[..., :1]).any():
                name = self.names[voter_indices[np.nonzero(partly)[1][0]]]
                raise ValueError(
                    f"Voter {name!r} has a row in which only some probabilities are missing."
                    " To abstain, leave out all of them."
                )
            block = np.where(missing, 0.5 if self.multilabel else 0.0, block)
            most = block.max()
        least = block.min()
        if least < LEAST_PROBABILITY or most > MOST_PROBABILITY:
            for j in voter_indices:
                with blame(self.names[j]):
                    check_range(self.matched[j].values)
        if least < -TIE or most > 1 + TIE:
            block = block.clip(0, 1)
        return block if self.multilabel else normalise(block)


def _write_shares(shares: Array, values: Array, targets: Array | None) -> None:
    """Write one voter's votes into zeros of shape (n, n_outputs). Zeros are an abstention."""
    if targets is None:
        shares[np.arange(len(values)), values] = values >= 0
    elif values.ndim == 1:
        shares[:, 1] = values
        shares[:, 0] = np.maximum(1 - shares[:, 1], 0)
    else:
        if len(targets) < shares.shape[1]:
            shares[np.isnan(values[:, 0])] = np.nan
        shares[:, targets] = values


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
        outputs = predictions.outputs(range(len(names)))
        check_rows(len(outputs[0].values), target, names[0], len(names))
        adapter, layout = learn_layout(predictions, outputs, adapter)
        y = adapter.encode(target)
        self.votes = StoredVotes(predictions, adapter, layout, names, y, weight, outputs)
        for name, output, matched in zip(names, outputs, self.votes.matched, strict=True):
            if name in layout.probabilities:
                with blame(name):
                    check_direction(name, output, matched, adapter.classes, y)
        silent = _silent_voters(self.votes, adapter.classes)
        _warn_of_rescaling(self.votes)
        self.votes.warn_of_strays()
        soft = adapter.soft or any(
            _gives_probabilities(matched, adapter) for matched in self.votes.matched
        )
        voters = [Voter(name, "precomputed", frozen=True) for name in names]
        super().__init__(replace(adapter, soft=soft), voters, y, weight)
        self.layout = layout
        self.silent = silent
        self._unread = np.arange(len(names))

    def held_out_votes(self, voters: Array, keep_votes: bool) -> VoteSource:
        self._unread = np.setdiff1d(self._unread, voters)
        return self.votes.select(voters)

    def refit(self, voters: Array) -> list[Voter]:
        if len(self._unread):
            self.votes.select(self._unread).check()
        return [self.voters[j] for j in voters]

    def rows(self, voters: Array) -> VoteSource:
        return self.votes.select(voters)


def _silent_voters(votes: StoredVotes, classes: Array) -> Array:
    """Whether each voter has no vote at all. One whose answers are all strays is an error."""
    silent = np.array([not matched.has_answer for matched in votes.matched])
    for j in np.flatnonzero(silent):
        if strays := votes.matched[j].strays:
            expected = "probabilities must be numbers"
            if votes.matched[j].targets is None:
                expected = f"the labels of y are {type_of(classes)} such as {classes[:3].tolist()}"
            raise ValueError(
                f"Voter {votes.names[j]!r} has no valid answer: it gives"
                f" {type_of(np.array(strays[:1]))} such as {strays[:3]}, and {expected}."
            )
    return silent


def _warn_of_rescaling(votes: StoredVotes) -> None:
    unscaled = [
        name
        for name, matched in zip(votes.names, votes.matched, strict=True)
        if matched.values.ndim == 2 and not votes.multilabel and not sums_to_one(matched.values)
    ]
    if unscaled:
        votes.check()  # a value out of range is an error, which comes first
        warn(
            f"The probabilities of the voters {unscaled[:10]} do not sum to 1 over the classes,"
            " and are rescaled. In an array, the axes must be (rows, voters, classes)."
        )


def _gives_probabilities(matched: Matched, adapter: VoterAdapter) -> bool:
    if adapter.multilabel:
        return matched.values.dtype.kind not in "biu"
    return matched.targets is not None
