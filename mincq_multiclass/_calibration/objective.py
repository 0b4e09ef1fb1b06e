"""What a calibration minimises: the log loss on the rows of `fit`, plus the terms' penalties."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .designs import Design
from .links import Link
from .terms import Term


class Batch(NamedTuple):
    """Some rows of `fit`. Classes come first, so that every sum runs along a long axis."""

    designs: list[Design]  # one for each term
    truth: Array  # (Q, n)
    weight: Array  # (n,)
    offset: Array | float = 0.0  # added to the scores


class Objective:
    """Penalised log loss, as a function of all the terms' coefficients in one flat array."""

    def __init__(self, terms: list[Term], batches: list[Batch], link: Link) -> None:
        self.terms = terms
        self.batches = batches
        self.link = link
        self.dtype = batches[0].weight.dtype
        sizes = [term.coef.size for term in terms]
        ends = np.cumsum(sizes).tolist()
        self.parts = [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]
        self.start = np.concatenate([term.coef.ravel() for term in terms])
        self.lower_bounds = np.repeat([term.lower_bound for term in terms], sizes)
        self.ridges = np.repeat([term.ridge for term in terms], sizes)

    def only(self, places: list[int]) -> "Objective":
        """Keep only the terms at these places."""
        batches = [b._replace(designs=[b.designs[i] for i in places]) for b in self.batches]
        return Objective([self.terms[i] for i in places], batches, self.link)

    def fitted_terms(self, coef: Array) -> list[Term]:
        """Give each term its part of the coefficients."""
        pairs = zip(self.terms, self.parts, strict=True)
        return [replace(t, coef=coef[part].reshape(t.coef.shape).copy()) for t, part in pairs]

    def evaluate(self, coef: Array) -> tuple[float, Array]:
        """Compute the objective and its gradient."""
        value = 0.0
        gradient = np.empty_like(coef)
        for term, part in zip(self.terms, self.parts, strict=True):
            penalty, slope = term.penalty(coef[part].reshape(term.coef.shape))
            value += penalty
            gradient[part] = slope.ravel()
        coef = coef.astype(self.dtype)
        for batch in self.batches:
            losses, probabilities = self.loss(coef, batch)
            value += float((losses * batch.weight).sum(dtype=np.float64))
            residuals = (probabilities - batch.truth) * batch.weight
            for design, part in zip(batch.designs, self.parts, strict=True):
                gradient[part] += design.gradient(coef[part], residuals)
        return value, gradient

    def loss(self, coef: Array, batch: Batch) -> tuple[Array, Array]:
        """Compute the log loss of each row of a batch, (n,), and the probabilities, (Q, n)."""
        scores = np.full(batch.truth.shape, batch.offset, self.dtype)
        for design, part in zip(batch.designs, self.parts, strict=True):
            scores += design.scores(coef[part])
        return self.link.loss(scores, batch.truth)
