"""Reading a fitted classifier that is none of ours, as the one voter of a vote."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.exceptions import NotFittedError

from .._io.classes import ClassCoding, target_cells
from .._io.labels import LabelCoding
from .._typing import Array
from .._voters.adapter import VoterAdapter
from .._voters.multiclass import MulticlassAdapter
from .._voters.multilabel import MultiLabelAdapter
from .._voters.voter import Voter, final_step


def foreign_vote(model: Any, adapter: VoterAdapter, X: Any) -> Array:
    """Return the model's checked output, in the order of the adapter's classes or labels."""
    return adapter.vote(Voter(type(model).__name__, model), X)


def adapter_for(model: Any, y: ArrayLike) -> VoterAdapter:
    """Make the adapter for the probabilities of a fitted classifier that is none of ours."""
    shape = y.shape if issparse(y) else target_cells(y).shape  # type: ignore[union-attr]
    classes = model.classes_
    if len(shape) == 2 and (shape[1] > 1 or len(classes) == 1):
        return MultiLabelAdapter(LabelCoding.of(y), soft=True)
    return MulticlassAdapter(ClassCoding(np.sort(classes)), soft=True)


def check_has_probabilities(estimator: Any, purpose: str) -> None:
    name = type(final_step(estimator)).__name__
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(f"{purpose} need predict_proba, which this {name} lacks.")
    if not hasattr(estimator, "classes_"):
        raise NotFittedError(f"This {name} has no classes_. Fit it first.")
