"""Named voters: checking the list that the user gives, and naming a voter in its errors."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from .._io.outputs import check_unique
from .._io.rows import count_rows, in_fit_order, take
from .._messages import blame, listed
from .._typing import Array
from .._validation import is_keyword

_ROWS_TO_COMPARE = 200
_UNTAGGED = (
    " Its scikit-learn tags (__sklearn_tags__) do not say that it is one. If the class is yours,"
    " put sklearn.base.ClassifierMixin first among its bases. Otherwise subclass it, and have"
    " __sklearn_tags__ return Tags('classifier', TargetTags(required=True)), both from"
    " sklearn.utils; or fit it yourself and pass cv='prefit'."
)


class Voter(NamedTuple):
    name: str
    model: Any
    frozen: bool = False  # it came fitted, and is never trained or changed
    labels: Array | None = None  # what its classes stand for, if it was trained on codes


def is_dropped(model: object) -> bool:
    return is_keyword(model, "drop")


def is_prefit(cv: object) -> bool:
    return is_keyword(cv, "prefit")


def is_precomputed(estimators: object) -> bool:
    return is_keyword(estimators, "precomputed")


def named_pairs(estimators: object) -> list[tuple[str, Any]]:
    """List the (name, model) pairs; none if the list is malformed, which only `fit` may refuse."""
    if isinstance(estimators, Mapping):  # such as another model's named_estimators_
        estimators = list(estimators.items())
    if isinstance(estimators, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in estimators
    ):
        return [(name, model) for name, model in estimators]
    return []


def list_voters(estimators: object, cv: object) -> list[Voter]:
    """List the voters that are not dropped."""
    return [
        Voter(name, model, is_prefit(cv) or isinstance(model, FrozenEstimator))
        for name, model in named_pairs(estimators)
        if not is_dropped(model)
    ]


def has_unfitted(voters: Iterable[Voter]) -> bool:
    return not all(voter.frozen for voter in voters)


def check_names(estimators: object, reserved: Collection[str]) -> list[bool]:
    """Check the list, and return whether each of its items is kept."""
    names = [name for name, _ in named_pairs(estimators)]
    if not names:
        raise ValueError(
            "estimators must be a non-empty list of (name, estimator) tuples, or 'precomputed'."
        )
    check_unique(names)
    for name in names:
        if "__" in name:
            raise ValueError(f"Voter names must not contain __; got {name!r}.")
        if name in reserved:
            raise ValueError(f"Voter names must not conflict with a parameter; got {name!r}.")
    kept = [not is_dropped(model) for _, model in named_pairs(estimators)]
    if not any(kept):
        raise ValueError("All estimators are dropped. At least one is required.")
    return kept


def check_model(voter: Voter) -> None:
    name = voter.name
    model = voter.model
    if isinstance(model, type):
        raise ValueError(f"Voter {name!r} is a class; pass an instance, {model.__name__}().")
    tags = tags_of(model)
    kind = tags.estimator_type if tags else None
    # A fitted model from another library may declare no kind.
    if kind != "classifier" and not (voter.frozen and kind is None and hasattr(model, "predict")):
        remedy = _UNTAGGED if kind is None and hasattr(model, "predict") else ""
        raise ValueError(f"Voter {name!r} ({type(model).__name__}) should be a classifier.{remedy}")
    inner = unfrozen(model)
    can_be_fitted = isinstance(inner, BaseEstimator) and hasattr(inner, "fit")
    if voter.frozen and can_be_fitted and getattr(inner, "classes_", None) is None:
        try:
            check_is_fitted(inner)
        except NotFittedError as error:
            raise NotFittedError(
                f"Voter {name!r} is not fitted, and cv='prefit' and FrozenEstimator never fit a"
                " voter. To search over pools of fitted voters, wrap each in FrozenEstimator."
            ) from error


def check_column_order(voter: Voter, X: Any) -> None:
    """Refuse a fitted voter that goes by position, and was trained on columns in another order."""
    own_names = getattr(voter.model, "feature_names_in_", None) if voter.frozen else None
    if own_names is None or in_fit_order(X, own_names) is X:
        return
    rows = take(X, np.arange(min(count_rows(X), _ROWS_TO_COMPARE)))
    with blame(voter.name):
        in_own_order = voter.model.predict(in_fit_order(rows, own_names))
        if not np.array_equal(voter.model.predict(rows), in_own_order):
            raise ValueError(
                f"It was trained on the columns {listed(map(str, own_names))}, in that order, and"
                " reads them by position. Give X that order."
            )


def unfrozen(model: Any) -> Any:
    return model.estimator if isinstance(model, FrozenEstimator) else model


def final_step(estimator: Any) -> Any:
    """Find the classifier inside pipelines, searches and FrozenEstimator."""
    estimator = unfrozen(estimator)
    if isinstance(estimator, Pipeline):
        return final_step(estimator[-1])
    inner = getattr(estimator, "best_estimator_", None)
    return estimator if inner is None else final_step(inner)


def final_input(estimator: Any, X: Any) -> Any:
    """Transform X as it is on its way to the `final_step`."""
    estimator = unfrozen(estimator)
    if not isinstance(estimator, Pipeline):
        inner = getattr(estimator, "best_estimator_", None)
        return X if inner is None else final_input(inner, X)
    for _, step in estimator.steps[:-1]:
        X = step.transform(X) if hasattr(step, "transform") else X  # a sampler has none
    return final_input(estimator[-1], X)


def tags_of(model: Any) -> Tags | None:
    """Return the model's tags, or None for an object that has none."""
    try:
        return get_tags(model) if hasattr(unfrozen(model), "__sklearn_tags__") else None
    except (AttributeError, TypeError):
        return None
