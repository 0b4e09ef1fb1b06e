"""The terms that add up to the score of a class or label. The loss and `predict` both use them.

A `CommonTerm` is one feature, with one coefficient t ≥ 0 for all the classes. A `ClassTerm` has
coefficients for each class. A new term is a class here, listed in `calibration.py`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from .._chunks import CACHE_CELLS, row_chunks
from .._theory.blocks import ClassCodes, Votes
from .._typing import Array
from .absences import OwnRows, Tally
from .designs import DenseDesign, Design, SharedDesign, SparseDesign
from .links import LOG_SCALE, Link

# A hard vote's two features are equal. Their sum over this has the penalty that the two have.
TIED_SCALE = 2**0.5


class CommonTerm(ABC):
    reads_weights = True  # whether the feature is one of the weighted vote

    @property
    def start(self) -> float:
        """The coefficient from which the solver starts."""
        return 0.0

    @abstractmethod
    def feature(self, tally: Tally) -> Array:
        """The feature, of shape (Q, n)."""

    def rise(self, weights: Array) -> Array:
        """How far the feature rises as each voter's share for a class goes from 0 to 1.

        The shape is (k, 1) or (k, Q). What V adds is shared out among the voters by weight.
        """
        return weights[:, None]


@dataclass(frozen=True)
class VoteShare(CommonTerm):
    """The class's share of the weighted vote.

    Silent voters hold it near the class frequencies f, so it is stretched to f + (V − f)/h.
    """

    presence: float = 1  # h: the mean weight that was present on a row of `fit`
    frequencies: Array | None = None

    start = 1.0

    def stretched(self, tally: Tally) -> Array:
        if self.presence == 1 or self.frequencies is None:
            return tally.vote
        usual = self.frequencies[:, None]
        return usual + (tally.vote - usual) / self.presence

    def feature(self, tally: Tally) -> Array:
        return tally.link.linear(self.stretched(tally))

    def rise(self, weights: Array) -> Array:
        return weights[:, None] / self.presence


@dataclass(frozen=True)
class VoteLog(CommonTerm):
    """Its logarithm. A large scale still tells the tiny shares of a very sure network apart."""

    scale: float

    @property
    def start(self) -> float:
        return float(self.scale == LOG_SCALE)

    def feature(self, tally: Tally) -> Array:
        return tally.link.log(tally.vote, self.scale)


@dataclass(frozen=True)
class PlainCount(CommonTerm):
    """How many voters chose the class, of any weight, beyond what its frequency would give."""

    mean_votes: float  # on a row of `fit`
    frequencies: Array | None  # None counts from zero

    reads_weights = False

    def feature(self, tally: Tally) -> Array:
        votes = tally.chunk.votes()
        counts = votes.cast_sum(np.ones(votes.n_voters))
        if self.frequencies is not None:
            counts -= counts.sum(axis=1, keepdims=True) * self.frequencies
        return counts.T / self.mean_votes

    def rise(self, weights: Array) -> Array:
        return np.full((len(weights), 1), 1 / self.mean_votes)


@dataclass(frozen=True)
class ConfusionEvidence(CommonTerm):
    """The log-likelihood of the votes that were cast, if the class is the true one.

    It comes from each voter's confusion matrix, after Dawid and Skene (1979).
    """

    mean_votes: float  # on a row of `fit`
    log_chances: Array  # (k, Q, Q): ln P_j(answer | class), by voter, answer and class
    totals: Array  # (k, Q): the denominators of those chances

    reads_weights = False

    @classmethod
    def counted(
        cls, codes: ClassCodes, y: Array, weight: Array, mean_votes: float
    ) -> "ConfusionEvidence":
        k = codes.n_voters
        q = codes.n_outputs
        counts = np.zeros(k * q * q)
        for part in row_chunks(len(y), k, max(CACHE_CELLS, len(counts))):
            rows, voters, answers = codes.take(part).entries
            cells = (voters * q + answers) * q + y[part].take(rows)
            counts += np.bincount(cells, weight[part].take(rows), len(counts))
        counts = counts.reshape(k, q, q) + _added_rows(q)
        totals = counts.sum(axis=1)
        return cls(mean_votes, np.log(counts / totals[:, None]), totals)

    @staticmethod
    def without_rows(n_classes: int) -> Array:
        """The `log_chances` of one voter that has not voted yet."""
        return np.log(_added_rows(n_classes) / 2)

    def feature(self, tally: Tally) -> Array:
        votes = tally.chunk.votes()
        evidence = votes.cast_matrix() @ self.log_chances.reshape(-1, votes.n_outputs)
        if tally.own_rows is not None:
            y = tally.own_rows.y
            evidence[np.arange(len(y)), y] += self._leaving_out(votes, tally.own_rows)
        return evidence.T / self.mean_votes

    def rise(self, weights: Array) -> Array:
        """From another answer, on average, to the class itself."""
        right = self.log_chances.diagonal(axis1=1, axis2=2)
        wrong = (self.log_chances.sum(axis=1) - right) / (right.shape[1] - 1)
        return (right - wrong) / self.mean_votes

    def _leaving_out(self, votes: Votes, own_rows: OwnRows) -> Array:
        """How the evidence for each row's true class changes without that row."""
        codes = votes.as_codes() or ClassCodes.with_gaps(votes.choices(), votes.n_outputs)
        rows, voters, answers = codes.entries
        q = votes.n_outputs
        cells = (voters * q + answers) * q + own_rows.y.take(rows)
        left_out = own_rows.weight
        if left_out.min() == left_out.max() and self.log_chances.size < len(cells):
            with np.errstate(all="ignore"):  # a cell with no row is never looked up
                table = _change(self.log_chances, self.totals[:, None], left_out[0])
            changes = table.take(cells)
        else:
            totals = self.totals[voters, own_rows.y[rows]]
            changes = _change(self.log_chances.take(cells), totals, left_out[rows])
        return np.bincount(rows, changes, votes.n_rows)


def _change(log_chances: Array, totals: Array, left_out: Array) -> Array:
    """How the logarithm of a chance changes as some weight leaves its count and its total."""
    return np.log((totals - left_out * np.exp(-log_chances)) / (totals - left_out))


def _added_rows(n_classes: int) -> Array:
    """Each class starts with two rows: one that is answered rightly, and one at random."""
    return np.eye(n_classes) + 1 / n_classes


class ClassTerm(ABC):
    @abstractmethod
    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        """Its features, laid out for the many passes of the solver."""

    def scores(self, tally: Tally, coefficients: Array) -> Array:
        """Its part of the scores, (Q, n), for coefficients with a row for each class."""
        return self.design(tally, np.float64).scores(coefficients)


@dataclass(frozen=True)
class VoterTrust(ClassTerm):
    """Each voter's own share for the class, and its logarithm.

    Single voters get no deep logarithm, as a tree's 0 and its rounded 1e-8 would then differ.
    """

    tied: bool = False  # whether the two features are made one, as they can be for hard votes
    silence: Array | None = None  # (k, Q): what each voter's silence counts as; else equal shares

    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        if codes := self._as_codes(tally):
            return self._sparse_design(codes, tally, dtype)
        by_class = np.ascontiguousarray(self._shares(tally).transpose(2, 0, 1), dtype)
        return DenseDesign(np.concatenate(self._features(by_class, tally.link), axis=2))

    def scores(self, tally: Tally, coefficients: Array) -> Array:
        """The same as from the design, which would take longer to lay out than to use once."""
        codes = self._as_codes(tally)
        trust = coefficients.T.reshape(-1, tally.chunk.votes().n_voters, len(coefficients))
        if codes is None:
            pairs = zip(self._features(self._shares(tally), tally.link), trust, strict=True)
            return np.sum([np.einsum("ijc,jc->ic", x, own) for x, own in pairs], axis=0).T
        rows, voters, classes, shares = self._entries(codes, tally, np.float64)
        pairs = zip(self._features(shares, tally.link), trust, strict=True)
        values = sum(feature * own[voters, classes] for feature, own in pairs)
        scores = np.bincount(classes * codes.n_rows + rows, values, tally.vote.size)
        return scores.reshape(tally.vote.shape)

    def _as_codes(self, tally: Tally) -> ClassCodes | None:
        """The votes as codes, unless a silent voter needs a number for every class."""
        silence_is_nothing = self.silence is not None and not self.silence.any()
        return (
            tally.chunk.votes().as_codes() if tally.silent is None or silence_is_nothing else None
        )

    def _shares(self, tally: Tally) -> Array:
        shares = tally.chunk.shares()
        if tally.silent is not None and self.silence is not None:
            shares = np.where(tally.silent, self.silence, shares)
        if tally.down is not None and tally.stand_ins is not None:
            shares = np.where(tally.down, tally.stand_ins[:, None], shares)
        return shares

    def _features(self, shares: Array, link: Link) -> list[Array]:
        linear = link.linear(shares)
        log = link.log(shares, LOG_SCALE)
        return [(linear + log) / TIED_SCALE] if self.tied else [linear, log]

    def _entries(
        self, codes: ClassCodes, tally: Tally, dtype: DTypeLike
    ) -> tuple[Array, Array, Array, Array]:
        """The row, the voter, the class and the size of each share that is not 0."""
        rows, voters, classes = codes.entries
        shares = np.ones(len(rows), dtype)
        if tally.down is not None and tally.stand_ins is not None:
            down_rows, down_voters = np.nonzero(tally.down[..., 0])
            places, down_classes = np.nonzero(tally.stand_ins[down_rows])
            rows = np.r_[rows, down_rows[places]]
            voters = np.r_[voters, down_voters[places]]
            classes = np.r_[classes, down_classes]
            shares = np.r_[shares, tally.stand_ins[down_rows[places], down_classes].astype(dtype)]
        return rows, voters, classes, shares

    def _sparse_design(self, codes: ClassCodes, tally: Tally, dtype: DTypeLike) -> Design:
        rows, voters, classes, shares = self._entries(codes, tally, dtype)
        features = self._features(shares, tally.link)
        width = len(features) * codes.n_voters
        cells = (classes * codes.n_rows + rows).astype(np.int32, copy=False)
        columns = (classes * width + voters).astype(np.int32, copy=False)
        all_columns = [columns + first for first in range(0, width, codes.n_voters)]
        indices = np.tile(cells, len(features)), np.concatenate(all_columns)
        shape = codes.n_outputs * codes.n_rows, codes.n_outputs * width
        matrix = csr_array((np.concatenate(features), indices), shape)
        return SparseDesign.of(matrix, codes.n_outputs)


@dataclass(frozen=True)
class ClassMix(ClassTerm):
    """The intercept b, and through the matrix M the other classes' shares of the vote."""

    share: VoteShare | None  # None leaves M out

    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        features = [np.ones((1, tally.chunk.n_rows))]
        if self.share is not None:
            features.append(self.share.stretched(tally))
        return SharedDesign(np.vstack(features).astype(dtype))
