"""Multi-label voters, and the indicator matrices that they are trained on."""

from typing import Any

import numpy as np

from .._chunks import Array
from .._validation import check_indicators
from .adapter import TAGS_HINT, Task, target_array
from .label_groups import LabelGroups
from .label_votes import label_votes
from .rows import take
from .voters import Voter, blame


class MultiLabelTask(Task):
    @staticmethod
    def check_target(y: Any) -> Array:
        target = target_array(y)
        hint = " For one class per row, use MinCqMulticlassClassifier." + TAGS_HINT
        if target.ndim != 2:
            raise ValueError(
                f"y must be an indicator matrix of shape (n_rows, n_labels); got {target.shape}."
                " A single label is a matrix of one column." + hint
            )
        return check_indicators(target, "y", hint)

    @staticmethod
    def find_classes(target: Array, frozen: list[Voter], X: Any) -> Array:
        n_labels = target.shape[1]
        for voter in frozen:
            # Probabilities alone cannot tell L labels from L classes, but predictions can.
            with blame(voter.name):
                label_votes(voter.model, take(X, slice(0, 2)), n_labels, soft=False)
        return np.arange(n_labels)

    def encode(self, target: Array) -> Array:
        if target.shape[1] != len(self.classes):
            raise ValueError(f"y has {target.shape[1]} labels; the model has {len(self.classes)}.")
        return target

    def train(self, voter: Voter, X: Any, y: Array, params: dict[str, Any], all_y: Array) -> Voter:
        model = LabelGroups(voter.model).fit(X, y.astype(int), **params)
        whole = len(model.groups_) == 1 and not model.is_constant_.any()
        return Voter(voter.name, model.estimators_[0] if whole else model)

    def _read(self, voter: Voter, X: Any) -> Array:
        return label_votes(voter.model, X, len(self.classes), self.soft)
