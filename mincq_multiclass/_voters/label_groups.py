"""Training a voter on several labels: all at once if it can, and otherwise one at a time."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from .._io.rows import count_rows
from .._typing import Array
from .adapter import FitParams, SampleWeightError, fit_model, nested_params
from .label_votes import label_votes


class LabelGroups(ClassifierMixin, BaseEstimator):
    """A voter fitted once per label, or on only those labels that vary.

    Attributes
    ----------
    estimators_ : list of classifiers
        The fitted copies of `estimator`.
    groups_ : list of ndarray
        The labels that each of them predicts.
    is_constant_, constants_ : ndarray of shape (n_labels,)
        Which labels had one value in training, and that value, which is then the vote.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, Y: Array, **params: Any) -> "LabelGroups":
        self.classes_ = np.arange(Y.shape[1])
        self.constants_ = Y[0].astype(bool)
        self.is_constant_ = (Y[0] == Y).all(axis=0)
        varying = np.flatnonzero(~self.is_constant_)
        # Each plan gives the columns of Y for each fit; a bare number makes a 1-D target.
        plans: list[list[Any]] = [[varying], list(varying)]
        if len(varying) < 2:
            plans.reverse()  # most voters warn of a one-column matrix
        if self.is_constant_.any():
            plans.append([self.classes_])  # for a voter whose parameters call for every column
        errors: list[Exception] = []
        for plan in plans:
            try:
                self.estimators_ = [self._fit_one(X, Y, columns, params) for columns in plan]
            except (SampleWeightError, MemoryError):
                raise
            except Exception as error:  # each library refuses a shape with a type of its own
                errors.append(error)
            else:
                self.groups_ = [np.atleast_1d(columns) for columns in plan]
                return self
        if str(errors[0]) == str(errors[1]) or len(varying) < 2:
            raise errors[0]
        raise ValueError(
            f"Fitting all labels at once failed: {errors[0]}\n"
            f"Fitting once per label failed too: {errors[1]}"
        ) from errors[0]

    def _fit_one(self, X: Any, Y: Array, columns: Any, params: FitParams) -> Any:
        model = clone(self.estimator)
        if np.ndim(columns) == 1 and len(columns) < Y.shape[1]:
            # A chain's order names columns of Y, so it must skip those that are left out.
            place = {label: i for i, label in enumerate(columns.tolist())}
            for key, order in nested_params(model, "order"):
                if np.ndim(order) == 1 and sorted(order) == self.classes_.tolist():
                    model.set_params(**{key: [place[label] for label in order if label in place]})
        return fit_model(model, X, Y[:, columns].astype(int), params)

    def predict(self, X: Any) -> Array:
        return self._votes(X, soft=False).astype(int)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        return self._votes(X, soft=True)

    def _votes(self, X: Any, soft: bool) -> Array:
        votes = np.empty((count_rows(X), len(self.classes_)))
        for model, labels in zip(self.estimators_, self.groups_, strict=True):
            votes[:, labels] = label_votes(model, X, len(labels), soft)
        votes[:, self.is_constant_] = self.constants_[self.is_constant_]
        return votes
