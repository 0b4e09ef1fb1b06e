"""What the wrappers of a fitted model share: they never train it, and keep it as it was."""

from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._compat import FORMAT, migrate_wrapper
from .._io.rows import check_same_rows, describe_columns
from .._table.targets import Targets
from .._typing import Array
from .._voters.voter import tags_of, unfrozen
from .fitted import FittedVote

Self = TypeVar("Self", bound="FittedWrapper")


class FittedWrapper(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    estimator: Any
    _model: Any  # `estimator` as `fit` found it

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. Those of the fitted `estimator` are hidden."""
        return super().get_params(deep=False)

    def set_params(self: Self, **params: Any) -> Self:
        """Set parameters. Setting one of the fitted `estimator` is an error."""
        for key in params:
            if key.startswith("estimator__"):
                raise ValueError(
                    f"Cannot set {key!r}: the estimator is fitted, is never trained again, and is"
                    " shared by clones. Fit another one, and pass that as estimator."
                )
        return super().set_params(**params)

    def __sklearn_clone__(self: Self) -> Self:
        # Cloning the estimator would unfit it, so the clone shares it.
        empty = copy(self)
        empty.estimator = None
        twin = super(FittedWrapper, empty).__sklearn_clone__()
        twin.estimator = self.estimator
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if own := tags_of(self.estimator):
            tags.input_tags = replace(own.input_tags, pairwise=False)
            tags.target_tags = copy(own.target_tags)
            tags.classifier_tags = copy(own.classifier_tags) or tags.classifier_tags
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate_wrapper(state))

    def _check_fitted(self) -> None:
        if "certificate_" not in self.__dict__:  # check_is_fitted asks every voter for its tags
            check_is_fitted(self, "certificate_")

    def _store(self, X: Any, state: dict[str, object]) -> None:
        state = state | describe_columns(X)
        for stale in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(stale, None)
        self.__dict__.update(state)


def accuracy(decisions: Array, targets: Targets) -> float:
    """Compute the weighted share of the labelled rows on which every decision is right."""
    check_same_rows(decisions, targets.y)
    rows = targets.complete_rows()
    right = (decisions == targets.y).reshape(len(targets), -1).all(axis=1)
    return float(np.average(right[rows], weights=targets.row_weights()[rows]))


def snapshot(estimator: Any) -> Any:
    """Make a copy that no later change to the estimator, or to its voters, can reach."""
    estimator = unfrozen(estimator)
    if isinstance(estimator, FittedVote):
        vote = estimator.prune()
        vote.estimators_ = [_own_copy(model) for model in vote.estimators_]
        vote.named_estimators_.update(zip(vote.named_weights_, vote.estimators_, strict=True))
        return vote
    if hasattr(estimator, "best_estimator_"):
        return snapshot(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        *steps, (last_name, last) = estimator.steps
        twin = copy(estimator)
        twin.steps = [(name, _own_copy(step)) for name, step in steps]
        twin.steps.append((last_name, snapshot(last)))
        return twin
    return _own_copy(estimator)


def _own_copy(model: Any) -> Any:
    if isinstance(model, FrozenEstimator):
        return FrozenEstimator(_own_copy(model.estimator))
    try:
        return deepcopy(model)
    except (TypeError, ValueError):  # it holds a lock or a handle, which the copy must share
        return copy(model)
