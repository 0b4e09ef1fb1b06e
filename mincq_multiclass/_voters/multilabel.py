"""Multi-label voters, and the indicator matrices that they are trained on."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from .._frames import all_column_names, column_names
from .._messages import listed
from .._typing import Array
from .._validation import check_indicators
from .._warnings import warn
from .adapter import TAGS_HINT, FitParams, VoterAdapter, target_array
from .label_groups import LabelGroups
from .label_votes import label_votes, own_label_names
from .rows import take
from .swapped_labels import rows_to_try, warn_if_labels_seem_swapped
from .voter import Voter, blame


class MultiLabelAdapter(VoterAdapter):
    multilabel = True

    @classmethod
    def for_target(cls, y: ArrayLike, soft: bool) -> tuple[VoterAdapter, Array]:
        matrix = target_array(y)
        target = _indicators(matrix)
        if (matrix.tocsr() if issparse(matrix) else matrix).min() < 0:
            warn(
                "y holds -1 and 1, but the predictions will be 0 and 1. To score them with"
                " scikit-learn's metrics, pass y > 0."
            )
        return cls(np.arange(target.shape[1]), soft, column_names(y)), target

    def with_voters(
        self, voters: list[Voter], X: Any, target: Array
    ) -> tuple[VoterAdapter, list[Voter]]:
        for voter in voters:
            if voter.frozen:
                self._check_fitted_voter(voter, X, target)
        return self, voters

    def _check_fitted_voter(self, voter: Voter, X: Any, target: Array) -> None:
        rows = rows_to_try(len(target))
        labels = self.label_names or self.classes.tolist()
        # Probabilities alone cannot tell L labels from L classes, but predictions can.
        with blame(voter.name):
            votes = label_votes(
                voter.model, take(X, rows), len(labels), soft=False, names=self.label_names
            )
        self._warn_if_only_the_voter_names_labels(voter)
        warn_if_labels_seem_swapped(voter.name, votes, target[rows], labels)

    def _warn_if_only_the_voter_names_labels(self, voter: Voter) -> None:
        own = own_label_names(voter.model)
        if self.label_names is None and own is not None and own != self.classes.tolist():
            warn(
                f"Voter {voter.name!r} was fitted on the labels {listed(own)}, but the columns of y"
                " have no names, and are taken to be in that order. To match them by name, pass y"
                " as a frame; if this vote is itself a voter, fit it first and freeze it."
            )

    def encode(self, y: ArrayLike) -> Array:
        target = _indicators(target_array(y))
        names = all_column_names(y)
        if target.shape[1] != len(self.classes):
            raise ValueError(f"y has {target.shape[1]} labels; the model has {len(self.classes)}.")
        if names is None or names == self.label_names:
            return target
        return target[:, self.label_order(names, "y")]

    def train(self, voter: Voter, X: Any, y: Array, params: FitParams, all_y: Array) -> Voter:
        model = LabelGroups(voter.model).fit(X, y, **params)
        whole = len(model.groups_) == 1 and not model.is_constant_.any()
        return Voter(voter.name, model.estimators_[0] if whole else model)

    def _read(self, voter: Voter, X: Any) -> Array:
        return label_votes(voter.model, X, len(self.classes), self.soft, self.label_names)


def _indicators(matrix: Any) -> Array:
    hint = " For one class per row, use MinCqMulticlassClassifier." + TAGS_HINT
    if matrix.ndim != 2:
        raise ValueError(
            f"y must be an indicator matrix of shape (n_rows, n_labels); got {matrix.shape}."
            " A single label is a matrix of one column." + hint
        )
    if isinstance(matrix, np.ndarray) and matrix.dtype == bool:
        return matrix
    return check_indicators(matrix, "y", hint)
