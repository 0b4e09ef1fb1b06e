"""Multi-label voters: those that take all labels at once, and those that take one at a time.

Pickles name `LabelGroups` and this module, so both names must stay.
"""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from ._pool_rows import count_rows, take
from ._pool_task import TAGS_HINT, Task, fit_model, nested_params, target_array
from ._pool_voters import Voter, blame
from ._theory_chunks import Array
from ._theory_inputs import as_numbers, check_indicators
from ._theory_votes import checked_label_votes, checked_shares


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
            except (ValueError, IndexError) as error:  # a chain given a 1-D target: IndexError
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

    def _fit_one(self, X: Any, Y: Array, columns: Any, params: dict[str, Any]) -> Any:
        model = clone(self.estimator)
        if np.ndim(columns) == 1 and len(columns) < Y.shape[1]:
            # A chain's order names columns of Y, so it must skip those that are left out.
            place = {label: i for i, label in enumerate(columns.tolist())}
            for key, order in nested_params(model, "order"):
                if np.ndim(order) == 1 and sorted(order) == self.classes_.tolist():
                    model.set_params(**{key: [place[label] for label in order if label in place]})
        return fit_model(model, X, Y[:, columns], params)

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


def label_votes(model: Any, X: Any, n_labels: int, soft: bool) -> Array:
    """The model's vote that each label is present, shape (n, L): floats if soft, else booleans."""
    if soft and hasattr(model, "predict_proba"):
        votes = checked_label_votes(_presence(model, X, n_labels))
    else:
        predicted = as_numbers(model.predict(X), "The output of predict")
        votes = _with_columns(predicted, n_labels, "predict")
        votes = check_indicators(votes, "The output of predict")
    return votes.astype(np.float64, copy=False) if soft else votes


def _with_columns(output: Array, n_labels: int, method: str) -> Array:
    output = output[:, None] if output.ndim == 1 and n_labels == 1 else output
    if output.shape[1:] != (n_labels,):
        raise ValueError(
            f"{method} must give one column for each of the {n_labels} labels;"
            f" got shape {output.shape}."
        )
    return output


def _presence(model: Any, X: Any, n_labels: int) -> Array:
    """Read predict_proba by the layout of its output, since tags do not tell it reliably."""
    name, output = "The output of predict_proba", model.predict_proba(X)
    classes = getattr(model, "classes_", None)
    if isinstance(output, list | tuple | np.ndarray) and np.ndim(output[0]) == 2:
        tables = [as_numbers(table, name) for table in output]
    else:
        table = as_numbers(output, name)
        # For one label, a column of ones may mean "present", or "the only class that I know".
        if n_labels > 1 or (table.shape[1:] in {(), (1,)} and (table != 1).any()):
            return _with_columns(table, n_labels, "predict_proba")
        tables, classes = [table.reshape(len(table), -1)], [classes]
    if len(tables) != n_labels or any(table.shape[1] > 2 for table in tables):
        raise ValueError(
            f"predict_proba must give two classes for each of the {n_labels} labels;"
            f" got shapes {[table.shape for table in tables]}."
        )
    if not isinstance(classes, list) or len(classes) != n_labels:
        classes = [None] * n_labels
    votes = np.empty((len(tables[0]), n_labels))
    if any(table.shape[1] == 1 for table in tables):
        votes[:] = label_votes(model, X, n_labels, soft=False)
    for label, (table, own) in enumerate(zip(tables, classes, strict=True)):
        if table.shape[1] == 2:
            present = np.argmax(own) if np.shape(own) == (2,) else 1
            votes[:, label] = checked_shares(table)[:, present]
    return votes
