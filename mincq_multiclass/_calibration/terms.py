"""Terms that add up to the score of a class or label. `fit` and `predict` both use them.

There are n rows, k voters and Q classes or labels. A new term is a subclass of `Term` or of
`SharedTerm`, whose `choose` says where it applies. Its ONNX form is in `_onnx/rule.py`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from .._table.votes import Entries
from .._typing import Array
from .absences import Tally
from .designs import DenseDesign, Design, RowDesign, SharedDesign, SlotIntercepts, SparseDesign
from .links import LOG_SCALE, Link, Softmax
from .survey import Survey

# A logarithm at this scale still tells apart the tiny shares of a very sure network.
_DEEP_LOG_SCALE = 1e12
# With more votes on a row than this, the penalty on each voter's trust grows, against overfitting.
_SMALL_POOL = 8
# A hard vote's two features are equal. Their sum over this has the penalty that the two have.
TIED_SCALE = 2**0.5


@dataclass(frozen=True, kw_only=True)
class Term(ABC):
    """A part of the scores, with its coefficients. Saved models hold its class name and fields."""

    coef: Array = field(default_factory=lambda: np.empty(0))  # empty until it is learned
    ridge: float = 1.0  # the penalty is ridge · ‖coef − centre‖²
    centre: float = 0.0

    kinds: ClassVar[dict[str, type["Term"]]] = {}  # every subclass, by name
    lower_bound: ClassVar[float] = -np.inf  # of the coefficients; only a shared term may have one
    voter_axes: ClassVar[dict[str, int]] = {}  # the fields that go by voter, and along which axis
    # Whether `design` can take `Slots`: one for each class that got a vote, and one for the rest.
    fits_in_slots: ClassVar[bool] = False
    # Where a class has many coefficients, only these are decorrelated. Such terms come first.
    worth_decorrelating: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        Term.kinds[cls.__name__] = cls

    @classmethod
    def choose(cls, survey: Survey) -> list["Term"]:
        """Make the terms of this kind, if any, that the surveyed votes should get."""
        return []

    @abstractmethod
    def start(self, n_voters: int, n_outputs: int) -> Array:
        """Make the coefficients from which the solver starts."""

    @abstractmethod
    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        """Lay out the term's features for the solver."""

    def scores(self, tally: Tally) -> Array:
        """Compute the term's part of the scores, (Q, n)."""
        return self.design(tally, np.float64).scores(self.coef.ravel())

    def penalty(self, coef: Array) -> tuple[float, Array]:
        """Compute the penalty on coefficients in the shape of the term's, and its gradient."""
        offset = coef - self.centre
        return self.ridge * np.vdot(offset, offset), 2 * self.ridge * offset

    def at_centre(self) -> "Term":
        """Take the allowed coefficients with the least penalty, which are best without any row."""
        return replace(self, coef=np.full(self.coef.shape, max(self.centre, self.lower_bound)))

    def rise(self, weights: Array) -> Array | float:
        """Compute how far a class's score rises as a voter's share for it goes from 0 to 1.

        The result broadcasts to (k, Q).
        """
        return 0.0

    def with_late_voters(self, late: Array) -> "Term":
        """Prepare for the voters of a mask, (k,), which had no vote in `fit`."""
        return self


@dataclass(frozen=True, kw_only=True)
class SharedTerm(Term):
    """One feature, with one coefficient, of shape (1,), that all the classes share."""

    lower_bound: ClassVar[float] = 0.0

    @abstractmethod
    def feature(self, tally: Tally) -> Array:
        """Compute the feature, (Q, n)."""

    def start(self, n_voters: int, n_outputs: int) -> Array:
        return np.array([self.centre], float)

    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        feature = self.feature(tally)
        if isinstance(tally.link, Softmax) and tally.votes.has_entries:
            # The softmax ignores what all classes share, but the preconditioner would not.
            feature = feature - feature.mean(axis=0)
        return SharedDesign(feature.astype(dtype, order="C"))

    def scores(self, tally: Tally) -> Array:
        return self.coef[0] * self.feature(tally)


@dataclass(frozen=True, kw_only=True)
class StretchedTerm(Term):
    """A term that is linear in the weighted vote V.

    Silent voters hold V near the class frequencies f, so it is stretched to f + (V − f)/h.
    """

    presence: float = 1.0  # h: the mean weight that was present on a row of `fit`

    def stretched(self, tally: Tally) -> Array:
        """Compute the stretched vote, (Q, n)."""
        if self.presence == 1:
            return tally.vote
        frequencies = tally.absences.silent_vote[:, None]
        return frequencies + (tally.vote - frequencies) / self.presence


@dataclass(frozen=True, kw_only=True)
class VoteShare(SharedTerm, StretchedTerm):
    """A class's share of the weighted vote."""

    lower_bound = 1e-4  # with every coefficient at 0, the classes would all tie
    fits_in_slots = True

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        return [cls(presence=survey.presence, ridge=survey.shared_ridge)]

    def start(self, n_voters: int, n_outputs: int) -> Array:
        return np.ones(1)

    def feature(self, tally: Tally) -> Array:
        return tally.link.linear(self.stretched(tally))

    def rise(self, weights: Array) -> Array:
        return self.coef * weights[:, None] / self.presence


@dataclass(frozen=True, kw_only=True)
class VoteLog(SharedTerm):
    """Logarithm of a class's share. A large scale still tells tiny shares apart."""

    scale: float = LOG_SCALE

    fits_in_slots = True

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        scales = [LOG_SCALE] if survey.all_hard else [LOG_SCALE, _DEEP_LOG_SCALE]
        return [cls(scale=scale, ridge=survey.shared_ridge) for scale in scales]

    def start(self, n_voters: int, n_outputs: int) -> Array:
        return np.ones(1) if self.scale == LOG_SCALE else np.zeros(1)

    def feature(self, tally: Tally) -> Array:
        return tally.link.log(tally.vote, self.scale)

    def rise(self, weights: Array) -> Array:
        return self.coef * weights[:, None]


@dataclass(frozen=True, kw_only=True)
class PlainCount(SharedTerm):
    """Number of voters that chose the class, of any weight, beyond what its frequency gives."""

    mean_votes: float  # on a row of `fit`
    frequencies: Array | None  # of the classes, (Q,); if None, nothing is subtracted

    fits_in_slots = True

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        if not survey.all_hard:
            return []
        frequencies = survey.frequencies() if survey.mixes_classes else None
        return [
            cls(mean_votes=survey.mean_votes, frequencies=frequencies, ridge=survey.shared_ridge)
        ]

    def feature(self, tally: Tally) -> Array:
        counts = tally.counts()
        if self.frequencies is not None:
            counts -= counts.sum(axis=1, keepdims=True) * self.frequencies
        return counts.T / self.mean_votes

    def rise(self, weights: Array) -> Array:
        return self.coef / self.mean_votes


@dataclass(frozen=True, kw_only=True)
class VoterTrust(Term):
    """Each voter's own share for the class, and its logarithm. `coef` has shape (Q, 2, k).

    It has no logarithm at `_DEEP_LOG_SCALE`, as a tree's 0 and its rounded 1e-8 would then differ.
    """

    tied: bool = False  # whether the two features are made one, (Q, 1, k), as for hard votes
    silence: Array | None = None  # (k, Q): what each voter's silence counts as; else equal shares

    voter_axes: ClassVar = {"coef": 2, "silence": 0}
    fits_in_slots = True
    worth_decorrelating = True

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        """Let a silent hard voter add nothing, and a silent soft one the class frequencies."""
        if not survey.classwise:
            return []
        silence = np.outer(~survey.hard, survey.frequencies()) if survey.is_multiclass else None
        kappa = max(1, survey.mean_votes / _SMALL_POOL) ** 2
        return [cls(ridge=2 * kappa, tied=survey.all_hard, silence=silence)]

    def start(self, n_voters: int, n_outputs: int) -> Array:
        return np.zeros((n_outputs, 1 if self.tied else 2, n_voters))

    def penalty(self, coef: Array) -> tuple[float, Array]:
        """Split `coef` into a ≥ 0, common to all classes, and A, with the least ‖a‖²/2 + ‖A‖²."""
        common = np.maximum(coef.sum(axis=0) / (len(coef) + 0.5), 0)
        value, gradient = super().penalty(coef - common)
        return value + self.ridge * np.vdot(common, common) / 2, gradient

    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        if self._is_sparse(tally):
            return self._sparse_design(tally, tally.entries(), dtype)
        by_class = np.ascontiguousarray(tally.shares(self.silence).transpose(2, 0, 1), dtype)
        return DenseDesign(np.concatenate(self._features(by_class, tally.link), axis=2))

    def scores(self, tally: Tally) -> Array:
        """Compute the scores, (Q, n), without a design, which is slow to lay out for one use."""
        by_feature = self.coef.transpose(1, 2, 0)
        if not self._is_sparse(tally):
            features = self._features(tally.shares(self.silence), tally.link)
            pairs = zip(features, np.ascontiguousarray(by_feature), strict=True)
            return np.sum([np.einsum("ijc,jc->ic", x, coef) for x, coef in pairs], axis=0).T
        rows, voters, classes, shares = tally.entries()
        pairs = zip(self._features(shares.astype(float), tally.link), by_feature, strict=True)
        values = sum(feature * coef[voters, classes] for feature, coef in pairs)
        scores = np.bincount(classes * tally.table.n_rows + rows, values, tally.vote.size)
        return scores.reshape(tally.vote.shape)

    def rise(self, weights: Array) -> Array:
        return self.coef.sum(axis=1).T * (2 / TIED_SCALE if self.tied else 1)

    def _is_sparse(self, tally: Tally) -> bool:
        """Check that the votes are listed, and that a silent voter adds nothing."""
        silence_is_nothing = self.silence is not None and not self.silence.any()
        silence_is_nothing |= tally.link.neutral_share > 0
        return tally.votes.has_entries and (silence_is_nothing or not tally.has_silence)

    def _features(self, shares: Array, link: Link) -> list[Array]:
        linear = link.linear(shares)
        log = link.log(shares, LOG_SCALE)
        return [(linear + log) / TIED_SCALE] if self.tied else [linear, log]

    def _sparse_design(self, tally: Tally, entries: Entries, dtype: DTypeLike) -> Design:
        """Make a matrix with the row `output · n + row`, and a column for each coefficient."""
        rows, voters, outputs, shares = entries
        features = self._features(shares.astype(dtype), tally.link)
        classes = outputs if tally.slots is None else tally.slots.classes[rows, outputs]
        cells = (outputs * tally.table.n_rows + rows).astype(np.int32)
        first_columns = (classes * self.coef[0].size + voters).astype(np.int32)
        columns = [first_columns + i * len(tally.weights) for i in range(len(features))]
        places = np.tile(cells, len(features)), np.concatenate(columns)
        matrix = csr_array((np.concatenate(features), places), (tally.vote.size, self.coef.size))
        return SparseDesign(matrix, tally.table.n_rows)


@dataclass(frozen=True, kw_only=True)
class Intercept(Term):
    """A constant for each class. `coef` has shape (Q,)."""

    fits_in_slots = True
    worth_decorrelating = True

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        return [cls()] if survey.classwise else []

    def start(self, n_voters: int, n_outputs: int) -> Array:
        return np.zeros(n_outputs)

    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        if tally.slots is not None:
            return SlotIntercepts(tally.slots, len(self.coef))
        return RowDesign(np.ones((1, tally.table.n_rows), dtype))


@dataclass(frozen=True, kw_only=True)
class ClassMixing(StretchedTerm):
    """Every class's share of the weighted vote. `coef` is (Q, Q), by score and then by share."""

    @classmethod
    def choose(cls, survey: Survey) -> list[Term]:
        return [cls(presence=survey.presence)] if survey.mixes_classes else []

    def start(self, n_voters: int, n_outputs: int) -> Array:
        return np.zeros((n_outputs, n_outputs))

    def design(self, tally: Tally, dtype: DTypeLike) -> Design:
        return RowDesign(self.stretched(tally).astype(dtype, copy=False))

    def rise(self, weights: Array) -> Array:
        return self.coef.diagonal() * weights[:, None] / self.presence
