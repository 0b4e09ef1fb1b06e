"""Members of a fitted forest or bagging model as voters, and `voters_from`."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .._typing import Array
from .searches import candidates_of, is_search

# Each member remembers which of this many first rows it was trained on.
BAG_ROWS = 1024
ENSEMBLES = RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier


def voters_from(ensemble: Any) -> list[tuple[str, Any]]:
    """Turn a fitted forest or bagging model, or a hyper-parameter search, into a pool of voters.

    The members of an ensemble become frozen voters. Each takes the ensemble's input and predicts
    the ensemble's labels, which its bare members do not. Learn their weights on rows that the
    ensemble was not trained on.

    The candidates of a search become unfitted voters, named `candidate_0` and so on in the
    search's order. An unfitted search is not run. Of a fitted one, the candidates that failed are
    left out, and the others keep their numbers. A parameter that a halving search rations is set
    to its `max_resources`.

    Parameters
    ----------
    ensemble : estimator
        A fitted `RandomForestClassifier`, `ExtraTreesClassifier` or `BaggingClassifier`; or a
        `GridSearchCV`, a `RandomizedSearchCV` or one of their halving forms. It is not changed.

    Returns
    -------
    voters : list of (str, estimator)
        One voter per member or candidate, for the `estimators` of either classifier.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from mincq_multiclass import voters_from
    >>> forest = RandomForestClassifier(n_estimators=2).fit(*load_iris(return_X_y=True))
    >>> [name for name, voter in voters_from(forest)]
    ['randomforest_0', 'randomforest_1']
    """
    if isinstance(ensemble, FrozenEstimator):
        ensemble = ensemble.estimator
    if is_search(ensemble):
        return candidates_of(ensemble)
    if not isinstance(ensemble, ENSEMBLES):
        raise TypeError(
            "voters_from takes a fitted RandomForestClassifier, ExtraTreesClassifier or"
            f" BaggingClassifier, or a search; got {type(ensemble).__name__}. Any other fitted"
            " classifier can be one voter, in a FrozenEstimator."
        )
    check_is_fitted(ensemble)
    prefix = type(ensemble).__name__.lower().removesuffix("classifier")
    members = members_of(ensemble)
    # A subclass may draw its samples in another way, and a warm start forgets the earlier ones.
    with suppress(AttributeError, ValueError):
        for member, bag in list(zip(members, _bags(ensemble), strict=True)):
            member.bag_ = bag
    return [(f"{prefix}_{i}", FrozenEstimator(member)) for i, member in enumerate(members)]


def _bags(ensemble: Any) -> Iterator[Array]:
    """Yield for each member which of the first rows it was trained on, as packed bits."""
    parts = [ensemble]
    if not isinstance(ensemble, BaggingClassifier):  # a forest can draw one sample at a time
        parts = [copy(ensemble) for _ in ensemble.estimators_]
        for part, tree in zip(parts, ensemble.estimators_, strict=True):
            part.estimators_ = [tree]
    for part in parts:
        for sample in part.estimators_samples_:
            yield np.packbits(np.isin(np.arange(BAG_ROWS), sample[sample < BAG_ROWS]))


def members_of(ensemble: Any) -> list["EnsembleMember"]:
    features = getattr(ensemble, "estimators_features_", None)
    members = []
    for i, estimator in enumerate(ensemble.estimators_):
        member = EnsembleMember(estimator, None if features is None else features[i])
        for attribute in "classes_", "n_features_in_", "feature_names_in_":
            if hasattr(ensemble, attribute):
                setattr(member, attribute, getattr(ensemble, attribute))
        members.append(member)
    return members


class EnsembleMember(ClassifierMixin, BaseEstimator):
    """A member that was trained on class codes, on a bare array, and perhaps on some `features`."""

    def __init__(self, estimator: Any, features: Array | None) -> None:
        self.estimator = estimator
        self.features = features

    def fit(self, X: Any, y: Any) -> NoReturn:
        raise TypeError("A member cannot be refitted. Refit its ensemble, and call voters_from.")

    def predict(self, X: Any) -> Array:
        codes = self.estimator.predict(self._input(X)).astype(np.intp)
        if isinstance(self.classes_, list):
            return np.column_stack([c[i] for c, i in zip(self.classes_, codes.T, strict=True)])
        return self.classes_[codes]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Array | list[Array]:
        own = self.estimator.predict_proba(self._input(X))
        if isinstance(own, list) or own.shape[1] == len(self.classes_):
            return own
        shares = np.zeros((len(own), len(self.classes_)))  # its sample lacked a class
        shares[:, self.estimator.classes_.astype(np.intp)] = own
        return shares

    def apply(self, X: Any) -> Array:
        """Return the leaf that each row reaches, (n,), if the member is a tree."""
        return self.estimator.apply(self._input(X))

    def _input(self, X: Any) -> Any:
        X = validate_data(
            self, X, reset=False, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False
        )
        return X if self.features is None else X[:, self.features]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags
