"""Coordinates in which each class's Hessian is near the identity.

Soft voters are much alike. Without these coordinates, L-BFGS-B takes up to 14 times as long.
"""

import numpy as np

from .._typing import Array
from .objective import Objective
from .terms import SharedTerm

# The Hessians are estimated from about this many rows, or from 200 for each class.
_HESSIAN_ROWS = 4000
# No more numbers than this are kept of all the Hessians.
_MAX_HESSIAN_CELLS = 2**23
# Up to this many coefficients a class, its whole Hessian is worth what it costs.
_MAX_WHOLE_HESSIAN = 64


class Preconditioner:
    """A factor of the inverse Hessian at some coefficients, which takes each class on its own.

    The first H coefficients of a class, its head, are decorrelated. The others, among them all the
    shared ones, are only scaled, so that they keep their bounds. The head moves to make up for what
    it has in common with them.
    """

    def __init__(self, objective: Objective, coef: Array, decorrelate: bool) -> None:
        order, columns, n_head = _arrange(objective, decorrelate)
        diagonal, blocks = _hessians(objective, coef, order, n_head)
        self.head = columns[:, :n_head]  # (Q, H): places in the flat coefficients
        self.rest = columns[:, n_head:]  # (Q, R)

        square = blocks[:, :, :n_head]
        places = np.arange(n_head)
        # The last term covers the rounding of float32, which could make a Hessian indefinite.
        square[:, places, places] += (2 * objective.ridges + 1e-5 * diagonal)[self.head]
        self.factor = np.linalg.inv(np.linalg.cholesky(square))  # (Q, H, H)
        half = self.factor @ blocks[:, :, n_head:]
        self.shift = self.factor.transpose(0, 2, 1) @ half  # (Q, H, R)

        explained = np.bincount(self.rest.ravel(), np.square(half).sum(axis=1).ravel(), len(coef))
        self.unit = (np.maximum(diagonal - explained, 0) + 2 * objective.ridges) ** -0.5

    def step(self, x: Array) -> Array:
        """Convert a point of these coordinates to a change of the coefficients."""
        step = x * self.unit
        own = (x[self.head][:, None] @ self.factor)[:, 0]
        step[self.head] = own - (self.shift @ step[self.rest][..., None])[..., 0]
        return step

    def gradient(self, gradient: Array) -> Array:
        """Convert a gradient in the coefficients to one in these coordinates."""
        in_head = gradient[self.head]
        through_head = (in_head[:, None] @ self.shift).ravel()
        result = gradient - np.bincount(self.rest.ravel(), through_head, len(gradient))
        result *= self.unit
        result[self.head] = (self.factor @ in_head[..., None])[..., 0]
        return result


def _arrange(objective: Objective, decorrelate: bool) -> tuple[list[int], Array, int]:
    """Order the terms with the shared ones last, and choose the size H of the head.

    Also return the places of each class's coefficients in that order, (Q, H + R). If there is no
    head, no term and no place is listed.
    """
    q = len(objective.batches[0].truth)
    is_shared = [isinstance(term, SharedTerm) for term in objective.terms]
    without_head: tuple[list[int], Array, int] = [], np.empty((q, 0), int), 0
    if all(is_shared) or not decorrelate:
        return without_head
    order = np.argsort(is_shared, kind="stable").tolist()
    places = [np.arange(objective.parts[i].start, objective.parts[i].stop) for i in order]
    columns = np.hstack([np.resize(own, (q, max(len(own) // q, 1))) for own in places])
    n_head = columns.shape[1] - sum(is_shared)
    if n_head > _MAX_WHOLE_HESSIAN:
        n_head = sum(term.coef.size // q for term in objective.terms if term.worth_decorrelating)
    return (order, columns, n_head) if n_head * columns.size <= _MAX_HESSIAN_CELLS else without_head


def _hessians(
    objective: Objective, coef: Array, order: list[int], n_head: int
) -> tuple[Array, Array]:
    """Estimate the diagonal of the loss's Hessian, and the heads' rows of it, (Q, H, H + R)."""
    q = len(objective.batches[0].truth)
    n_rows = sum(len(batch.weight) for batch in objective.batches)
    sample = objective.batches[:: max(1, n_rows // max(_HESSIAN_ROWS, 200 * q))]
    scale = n_rows / sum(len(batch.weight) for batch in sample)
    coef = coef.astype(objective.dtype)
    diagonal = np.zeros(len(coef))
    width = sum(max(objective.terms[i].coef.size // q, 1) for i in order)
    blocks = np.zeros((q, n_head, width))
    for batch in sample:
        _, probabilities = objective.loss(coef, batch)
        variances = (probabilities * (1 - probabilities) + 1e-6) * (scale * batch.weight)
        for design, part in zip(batch.designs, objective.parts, strict=True):
            diagonal[part] += design.curvature(coef[part], variances)
        for c in range(q if n_head else 0):
            features = np.vstack([batch.designs[i].of_class(c) for i in order])
            blocks[c] += (features[:n_head] * variances[c]) @ features.T
    return diagonal, blocks
