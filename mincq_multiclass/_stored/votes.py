"""Stored predictions as a source of votes."""

import numpy as np
from scipy.sparse import csr_array

from .._names import pair_names
from .._theory.blocks import ClassCodes, ClassShares, LabelVotes, Votes
from .._theory.sources import VoteSource
from .._theory.votes import (
    TIE,
    are_shares,
    normalise,
    share_totals,
    take_voters,
)
from .._typing import Array
from .._voters.adapter import VoterAdapter
from .._voters.declared import warn_if_unsorted
from .._voters.voter import blame
from .._warnings import warn
from .._weights.crowds import is_sparse
from .cells import LEAST_PROBABILITY, MOST_PROBABILITY, check_range
from .containers import Output, Predictions
from .hints import free_text_hint
from .layout import Layout
from .matching import Matched, match

# Rows are recognised by the votes of the first voters, up to this many numbers. Labels say less
# than probabilities do, so they need more.
_LABEL_CELLS = 128
_PROBABILITY_CELLS = 32


class StoredVotes(VoteSource):
    """The votes of the voters `names`. Probabilities are checked as they are read."""

    may_have_gaps = True

    def __init__(
        self,
        predictions: Predictions,
        adapter: VoterAdapter,
        layout: Layout,
        names: list[str],
        outputs: list[Output] | None = None,
    ) -> None:
        self.names = names
        self.cube = predictions.cube
        self.places = np.array(layout.find_voters(predictions, names))
        self.matched: list[Matched] = []
        outputs = outputs or predictions.outputs(self.places.tolist())
        n_rows = len(outputs[0].values)
        if n_rows == 0:
            raise ValueError("X has 0 samples; at least one is required.")
        for name, output in zip(names, outputs, strict=True):
            with blame(name):
                self.matched.append(match(name, output, adapter, layout))
        self.adapter = adapter
        self.layout = layout
        self.multilabel = adapter.multilabel
        if adapter.declared:
            _warn_of_positions(names, outputs, self.matched, adapter)
        self._are_hard = all(matched.targets is None for matched in self.matched)
        self._have_gaps = self._are_hard and any(m.values.min() < 0 for m in self.matched)
        super().__init__(n_rows, len(names), len(adapter.classes), adapter.problem)

    def warn_of_strays(self) -> None:
        pairs = zip(self.names, self.matched, strict=True)
        strays = [(name, matched.strays[:3]) for name, matched in pairs if matched.strays]
        if strays:
            remedy = ""
            if self.has_open_classes:
                remedy = " If they are classes that y lacks, list every class in classes."
                remedy += free_text_hint(matched.strays for matched in self.matched)
            warn(
                f"{len(strays)} of the voters gave answers that are none of the labels, or no"
                f" probability, such as {dict(strays[:3])}. These count as abstentions; mark them"
                f" as None to say so.{remedy}"
            )

    @property
    def are_sparse_labels(self) -> bool:
        """Whether all voters give labels, and most of those are missing."""
        if not self._have_gaps:
            return False
        return is_sparse(np.array([np.mean(matched.values >= 0) for matched in self.matched]))

    @property
    def has_open_classes(self) -> bool:
        """Whether some voter gives labels, and only y says which labels are classes."""
        gives_labels = [matched.targets is None for matched in self.matched]
        widths = [len(matched.targets) for matched in self.matched if matched.targets is not None]
        return any(gives_labels) and self.n_outputs not in widths and not self.adapter.declared

    def sample(self, rows: Array) -> Array | csr_array:
        """The first voters' shares, side by side."""
        voters = self._recognised_voters()
        hard = self.multilabel or self.matched[voters[0]].targets is None
        cells = _LABEL_CELLS if hard else _PROBABILITY_CELLS
        block = self.block(rows, voters[: max(2, cells // self.n_outputs)])
        codes = block.as_codes()
        return codes.sparse_shares() if codes and self.n_outputs > _LABEL_CELLS else block.shares()

    def whole_sample(self, rows: Array) -> Array | csr_array:
        """Put all cast votes side by side. Of class probabilities, the first voters' are enough."""
        voters = self._recognised_voters()
        if self.multilabel or self.matched[voters[0]].targets is None:
            return self.block(rows, voters).cast_matrix()
        return self.sample(rows)

    def _recognised_voters(self) -> Array:
        """Leave out the voters with no vote in `fit`, as they may since have answered its rows."""
        voted_in_fit = ~np.isin(self.names, self.layout.silent)
        voters = self.voter_indices[voted_in_fit[self.voter_indices]]
        # Only weights that were set by hand leave none.
        return voters if len(voters) else self.voter_indices

    def _row_cells(self) -> int:
        is_complete = self._are_hard and not self._have_gaps
        return self.n_voters * (1 if is_complete else self.n_outputs)

    def _compact_row_cells(self) -> int:
        return self.n_voters * (1 if self._are_hard else self.n_outputs)

    def block(self, rows: slice | Array, voter_indices: Array) -> Votes:
        check = self._checked_label_votes if self.multilabel else self._checked_class_shares
        cube = self.cube
        if cube is not None and cube.shape[2] == self.n_outputs:
            places = self.places[voter_indices]
            if isinstance(rows, slice):
                block = take_voters(cube[rows], places)
            else:
                block = cube[rows[:, None], places]
            return check(block.astype(np.float64, copy=False), voter_indices)
        outputs = [self.matched[j] for j in voter_indices]
        if all(output.targets is None for output in outputs):
            codes = np.column_stack([output.values[rows] for output in outputs])
            return ClassCodes.with_gaps(codes, self.n_outputs)
        n_rows = len(outputs[0].values[rows])
        block = np.zeros((n_rows, len(outputs), self.n_outputs))
        for shares, output in zip(block.swapaxes(0, 1), outputs, strict=True):
            _write_shares(shares, output.values[rows], output.targets)
        return check(block, voter_indices)

    def _checked_class_shares(self, block: Array, voter_indices: Array) -> Votes:
        """A vote of NaN, or of zeros, is missing."""
        if are_shares(block, share_totals(block)):
            return ClassShares(block, self.n_outputs)
        is_nan = np.isnan(block)
        if is_nan.any():
            partly = is_nan != is_nan[..., :1]
            if partly.any():
                name = self.names[voter_indices[np.nonzero(partly)[1][0]]]
                raise ValueError(
                    f"Voter {name!r} has a row in which only some probabilities are missing."
                    " To abstain, leave out all of them. If only the likeliest classes were kept,"
                    " give the others a probability of 0."
                )
            block = np.where(is_nan, 0.0, block)
        block = self._within_range(block, voter_indices)
        missing = share_totals(block) <= 0
        return ClassShares(normalise(block), self.n_outputs, missing if missing.any() else None)

    def _checked_label_votes(self, block: Array, voter_indices: Array) -> Votes:
        missing = np.isnan(block) if np.isnan(block.max()) else None
        if missing is not None:
            block = np.where(missing, 0.5, block)
        return LabelVotes(self._within_range(block, voter_indices), self.n_outputs, missing)

    def _within_range(self, block: Array, voter_indices: Array) -> Array:
        """Clip what rounding has put outside [0, 1], and refuse the rest."""
        least = block.min()
        most = block.max()
        if least < LEAST_PROBABILITY or most > MOST_PROBABILITY:
            for j in voter_indices:
                with blame(self.names[j]):
                    check_range(self.matched[j].values)
        return block.clip(0, 1) if least < -TIE or most > 1 + TIE else block


def _warn_of_positions(
    names: list[str], outputs: list[Output], matched: list[Matched], adapter: VoterAdapter
) -> None:
    labels = adapter.classes.tolist()
    for name, output, own in zip(names, outputs, matched, strict=True):
        if own.targets is None:
            continue
        pairing = pair_names(output.columns, labels) if output.columns else None
        if pairing is None or pairing.by_number or not pairing.is_complete or not output.is_table:
            warn_if_unsorted(adapter.declared, adapter.classes, f"the output of voter {name!r}")
            return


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
