"""The C-bound of any fitted classifier with probabilities, as a scikit-learn scorer."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline

from .._chunks import Array
from .._pool.adapter import Task, target_array
from .._pool.multiclass import MulticlassTask
from .._pool.multilabel import MultiLabelTask
from .._pool.rows import check_same_rows
from .._pool.voters import Voter
from .._theory.bounds import MultiLabelBounds, share_bounds
from .._theory.votes import settle
from .base import BaseMinCq


def cbound_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Score a classifier by minus its best C-bound, for `scoring=`. Greater is better.

    The score does not depend on the ω that was fitted, so a search can compare values of ω.

    Parameters
    ----------
    estimator : classifier
        A fitted classifier or pipeline that has `predict_proba` and `classes_`.
    X, y : array-like
        The rows to score on.

    Returns
    -------
    score : float
        Minus `best` of `cbound_score`. Multi-label: minus `hamming_bound`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from mincq_multiclass import MinCqMulticlassClassifier, cbound_scorer
    >>> vote = MinCqMulticlassClassifier([("nb", GaussianNB()), ("knn", KNeighborsClassifier())])
    >>> search = GridSearchCV(vote, {"omega": [2, 3]}, scoring=cbound_scorer)
    >>> bool(search.fit(*load_iris(return_X_y=True)).best_score_ > -0.2)
    True
    """
    bounds = share_bounds(*vote_and_truth(estimator, X, y), None, 2)
    return -(bounds.hamming_bound if isinstance(bounds, MultiLabelBounds) else bounds.best)


def final_step(estimator: Any) -> Any:
    return final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def vote_and_truth(estimator: Any, X: Any, y: ArrayLike) -> tuple[Array, Array]:
    """Return a classifier's probabilities as a settled vote V, and y encoded to match."""
    name = type(estimator).__name__
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(f"C-bounds need predict_proba, which this {name} lacks.")
    if not hasattr(estimator, "classes_"):
        raise NotFittedError(f"This {name} has no classes_. Fit it first.")
    task = _task_of(estimator, target_array(y).shape)
    target = task.check_target(y)
    check_same_rows(X, target)
    truth = task.encode(target)
    return settle(task.vote(Voter(name, estimator), X).copy(), truth.ndim == 2), truth


def _task_of(estimator: Any, y_shape: tuple[int, ...]) -> Task:
    classes, last = estimator.classes_, final_step(estimator)
    if isinstance(last, BaseMinCq):
        return last._task_type(classes, soft=True)
    if len(y_shape) == 2 and (y_shape[1] > 1 or len(classes) == 1):
        return MultiLabelTask(np.arange(y_shape[1]), soft=True)
    return MulticlassTask(np.sort(classes), soft=True)
