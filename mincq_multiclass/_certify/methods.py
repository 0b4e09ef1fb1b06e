"""Methods of `certify`. Each states what it needs, and turns the evidence into a certificate."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._bounds import risk_bounds
from .._bounds.unseen import FEW_ROWS, has_rare_class, unseen_share_limit
from .._table.labelled import LabelledTable
from .._typing import Array
from .._vote import Vote
from .._warnings import warn
from . import holdout
from .certificates import Certificate


@dataclass(frozen=True)
class Request:
    """Checked arguments of `certify`."""

    delta: float
    loss: str
    max_risk: float | None
    assume_fresh: bool


@dataclass(frozen=True)
class Evidence:
    """What one pass over the rows has found."""

    losses: Array  # each row's
    confidence: Array  # each row's probability of its predicted class
    means: Array  # of what the method's `sums` gave
    y: Array
    unknown_labels: list[Hashable]  # those of y that are no class


@dataclass(frozen=True)
class Method(ABC):
    vote: Vote
    request: Request

    name: ClassVar[str]
    needs_fresh_rows: ClassVar[bool] = False  # else they may have given the weights
    needs_plain_vote: ClassVar[bool] = True  # it bounds the overall risk of the weighted vote
    needs_whole_pool: ClassVar[bool] = False  # else only the voters that `predict` calls

    @property
    def voter_indices(self) -> Array:
        """Indices of the voters whose votes the method reads."""
        return np.flatnonzero(self.vote.prior) if self.needs_whole_pool else self.vote.called

    @property
    def weights(self) -> Array:
        return self.vote.weights[self.voter_indices]

    @property
    def prior(self) -> Array:
        return self.vote.prior[self.voter_indices]

    def sums(self, chunk: LabelledTable) -> Array:
        """Sum what the method needs beside the losses of `predict`, over a held chunk's rows."""
        return np.zeros(())

    @abstractmethod
    def certificate(self, evidence: Evidence) -> Certificate: ...


class Holdout(Method):
    name = "holdout"
    needs_fresh_rows = True
    needs_plain_vote = False

    def certificate(self, evidence: Evidence) -> Certificate:
        delta = self.request.delta
        losses = evidence.losses
        if self.request.max_risk is not None:
            max_risk = self.request.max_risk
            return holdout.with_abstention(losses, evidence.confidence, max_risk, delta)
        if self.request.loss == "balanced":
            classes = self.vote.classes.tolist()
            return holdout.by_class(losses, evidence.y, classes, evidence.unknown_labels, delta)
        if self.request.loss == "cost":
            assert self.vote.rule.costs is not None
            return holdout.mean_cost(losses, self.vote.rule.costs, delta)
        return holdout.holdout(losses, self.request.loss, delta)


class _ForAllWeights(Method):
    """A bound that holds for all weights at once."""

    @abstractmethod
    def bound(self, means: Array, n: int, delta: float) -> float: ...

    def certificate(self, evidence: Evidence) -> Certificate:
        n = len(evidence.losses)
        delta = self.request.delta
        history = self.vote.history
        if history.classes_from_y and has_rare_class(evidence.y, len(self.vote.classes)):
            unseen = unseen_share_limit(evidence.y, delta / 2)
            _warn_of_unseen_classes(unseen)
            bound = self.bound(evidence.means, n, delta / 2) + unseen
        else:
            bound = self.bound(evidence.means, n, delta)
        risk = float(evidence.losses.mean())
        return Certificate(min(float(bound), 1.0), risk, self.name, delta, n, self.request.loss)


def _warn_of_unseen_classes(unseen: float) -> None:
    warn(
        f"The classes were read from y, and some have under {FEW_ROWS} of these rows, so others may"
        f" not have been seen yet. The bound includes {unseen:.1%} for them. For a tighter one,"
        " list every label in classes, or use method='holdout' on other rows."
    )


class Cover(_ForAllWeights):
    name = "cover"

    def sums(self, chunk: LabelledTable) -> Array:
        n_chosen = self.vote.history.n_chosen
        return risk_bounds.cover_losses(chunk, self.weights, n_chosen, self.request.loss)

    def bound(self, means: Array, n: int, delta: float) -> float:
        history = self.vote.history
        return risk_bounds.cover_bound(means, n, history.pool_size, history.n_chosen, delta)


class Gaussian(_ForAllWeights):
    name = "gaussian"
    needs_whole_pool = True

    def sums(self, chunk: LabelledTable) -> Array:
        return risk_bounds.gaussian_losses(chunk, self.weights)

    def bound(self, means: Array, n: int, delta: float) -> float:
        return risk_bounds.gaussian_bound(means, n, self.weights, self.prior, delta)


class Tandem(_ForAllWeights):
    name = "tandem"

    def sums(self, chunk: LabelledTable) -> Array:
        return risk_bounds.gibbs_losses(chunk, self.weights)

    def bound(self, means: Array, n: int, delta: float) -> float:
        return risk_bounds.tandem_bound(means, n, self.weights, self.prior, delta)


class PacBayesCBound(_ForAllWeights):
    name = "cbound"

    def sums(self, chunk: LabelledTable) -> Array:
        return risk_bounds.gibbs_losses(chunk, self.weights)

    def bound(self, means: Array, n: int, delta: float) -> float:
        return risk_bounds.pac_bayes_cbound(means, n, self.weights, self.prior, delta)


METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Holdout, Cover, Gaussian, Tandem, PacBayesCBound)
}
