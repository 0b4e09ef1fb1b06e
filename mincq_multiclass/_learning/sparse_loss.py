"""The classwise log loss of hard votes on many classes, where the calibration has no M.

A class that got no vote on a row has the score b_c there. So only the E (row, class) pairs that
did get a vote need features, and a pass costs n·k + Q, and not n·Q.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._typing import Array
from .calibration import vote_features
from .calibration_loss import HARD_FEATURE, Evaluation, Hessians


class _Softmax(NamedTuple):
    value: float  # the loss
    voted: Array  # (E,): the probability of each pair
    unvoted: Array  # (Q,): each class's weighted probability, summed over its other rows


class SparseLogLoss:
    n_shared = 1  # b

    def __init__(
        self, codes: Array, y: Array, row_weights: Array, weights: Array, n_classes: int
    ) -> None:
        n, k = codes.shape
        self.n_outputs = n_classes
        self.n_own = k
        self.total_weight = float(row_weights.sum())
        self.row_weights = row_weights
        self.class_totals = np.bincount(y, row_weights, n_classes)
        # The pairs, in order of class.
        keys, pair_of_vote = np.unique(
            (codes * n + np.arange(n)[:, None]).ravel(), return_inverse=True
        )
        self.classes, self.rows = np.divmod(keys, n)
        self.is_true = self.classes == y[self.rows]
        columns = (codes * k + np.arange(k)).ravel()
        values = np.full(n * k, HARD_FEATURE)
        self.own = csr_array((values, (pair_of_vote, columns)), shape=(len(keys), n_classes * k))
        vote = np.bincount(pair_of_vote, np.tile(weights, n))
        self.vote = np.array(vote_features(vote, multilabel=False))  # (T, E)

    def evaluate(self, t: Array, u: Array) -> Evaluation:
        value, voted, unvoted = self._softmax(t, u)
        pair_weights = self.row_weights[self.rows]
        residuals = (voted - self.is_true) * pair_weights
        predicted = unvoted + np.bincount(self.classes, voted * pair_weights, self.n_outputs)
        own_gradient = (self.own.T @ residuals).reshape(self.n_outputs, self.n_own)
        u_gradient = np.c_[own_gradient, predicted - self.class_totals]
        return Evaluation(value, self.vote @ residuals, u_gradient)

    def hessians(self, t: Array, u: Array, n_head: int) -> Hessians:
        _, voted, unvoted = self._softmax(t, u)
        roots = np.sqrt((voted * (1 - voted) + 1e-6) * self.row_weights[self.rows])
        starts = np.searchsorted(self.classes, np.arange(self.n_outputs + 1))
        k = self.n_own
        size = u.shape[1] + len(t)
        head = np.empty((self.n_outputs, n_head, size))
        diagonal = np.empty((self.n_outputs, size))
        for c in range(self.n_outputs):
            pairs = slice(starts[c], starts[c + 1])
            own = self.own[pairs, c * k : (c + 1) * k].toarray()
            x = np.c_[own, np.ones(len(own)), self.vote[:, pairs].T] * roots[pairs, None]
            hessian = x.T @ x
            hessian[k, k] += unvoted[c]
            head[c] = hessian[:n_head]
            diagonal[c] = hessian.diagonal()
        return Hessians(head, diagonal)

    def _softmax(self, t: Array, u: Array) -> _Softmax:
        n = len(self.row_weights)
        b = u[:, -1] - u[:, -1].max()
        base = np.exp(b)
        from_votes = self.own @ u[:, :-1].ravel() + t @ self.vote
        logits = from_votes + b[self.classes]
        tops = np.zeros(n)  # each row's largest logit, or more
        np.maximum.at(tops, self.rows, logits)
        powers = np.exp(logits - tops[self.rows])
        others = np.maximum(base.sum() - np.bincount(self.rows, base[self.classes], n), 0)
        totals = np.bincount(self.rows, powers, n) + others * np.exp(-tops)
        true_logits = (
            self.class_totals @ b + (self.row_weights[self.rows] * self.is_true) @ from_votes
        )
        value = self.row_weights @ (np.log(totals) + tops) - true_logits
        scales = self.row_weights * np.exp(-tops) / totals
        scales_where_voted = np.bincount(self.classes, scales[self.rows], self.n_outputs)
        unvoted = base * (scales.sum() - scales_where_voted)
        return _Softmax(float(value), powers / totals[self.rows], unvoted)
