"""The terms that add up to the score of a class or label. The loss and `predict` both use them.

A `CommonTerm` is one feature, with one coefficient t ≥ 0 for all the classes. A `ClassTerm` has
coefficients for each class. A new term is a class here, listed in `calibration.py`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from .._theory.blocks import ClassCodes
from .._typing import Array
from .absences import Tally
from .designs import DenseDesign, Design, SharedDesign, SparseDesign
from .links import LOG_SCALE, Link

# A hard vote's two features are equal. Their sum over this has the penalty that the two have.
TIED_SCALE = 2**0.5


class CommonTerm(ABC):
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


class VoteShare(CommonTerm):
    """The class's share of the weighted vote."""

    start = 1.0

    def feature(self, tally: Tally) -> Array:
        return tally.link.linear(tally.vote)


@dataclass(frozen=True)
class VoteLog(CommonTerm):
    """Its logarithm. A large scale still tells the tiny shares of a very sure network apart."""

    scale: float

    @property
    def start(self) -> float:
        return float(self.scale == LOG_SCALE)

    def feature(self, tally: Tally) -> Array:
        return tally.link.log(tally.vote, self.scale)


class ClassTerm(ABC):
    @abstractmethod
    def design(self, tally: Tally, dtype: DTypeLike) -> Design: ...


@dataclass(frozen=True)
class VoterTrust(ClassTerm):
    """Each voter's own share for the class, and its logarithm.

    Single voters get no deep logarithm, as a tree's 0 and its rounded 1e-8 would then differ.
    """

    tied: bool = False  # whether the two features are made one, as they can be for hard votes

    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        votes = tally.chunk.votes()
        codes = votes.as_codes()
        if codes and tally.silent is None:
            return self._sparse_design(codes, tally, dtype)
        shares = votes.shares()
        if tally.down is not None and tally.stand_ins is not None:
            shares = np.where(tally.down, tally.stand_ins[:, None], shares)
        by_class = np.ascontiguousarray(shares.transpose(2, 0, 1), dtype)
        return DenseDesign(np.concatenate(self._features(by_class, tally.link), axis=2))

    def _features(self, shares: Array, link: Link) -> list[Array]:
        linear = link.linear(shares)
        log = link.log(shares, LOG_SCALE)
        return [(linear + log) / TIED_SCALE] if self.tied else [linear, log]

    def _sparse_design(self, codes: ClassCodes, tally: Tally, dtype: DTypeLike) -> Design:
        rows, voters, classes = codes.entries()
        shares = np.ones(len(rows), dtype)
        if tally.down is not None and tally.stand_ins is not None:
            down_rows, down_voters = np.nonzero(tally.down[..., 0])
            places, down_classes = np.nonzero(tally.stand_ins[down_rows])
            rows = np.r_[rows, down_rows[places]]
            voters = np.r_[voters, down_voters[places]]
            classes = np.r_[classes, down_classes]
            shares = np.r_[shares, tally.stand_ins[down_rows[places], down_classes].astype(dtype)]
        features = self._features(shares, tally.link)
        width = len(features) * codes.n_voters
        cells = np.tile(classes * codes.n_rows + rows, len(features))
        columns = classes * width + voters + np.arange(0, width, codes.n_voters)[:, None]
        indices = cells.astype(np.int32), columns.ravel().astype(np.int32)
        shape = codes.n_outputs * codes.n_rows, codes.n_outputs * width
        return SparseDesign(csr_array((np.concatenate(features), indices), shape), codes.n_outputs)


@dataclass(frozen=True)
class ClassMix(ClassTerm):
    """The intercept b, and through the matrix M the other classes' shares of the vote."""

    with_m: bool

    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        ones = np.ones((1, tally.chunk.n_rows))
        return SharedDesign((np.vstack([ones, tally.vote]) if self.with_m else ones).astype(dtype))
