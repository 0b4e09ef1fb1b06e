"""A C-bound of any fitted classifier with probabilities, as a scikit-learn scorer."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from .._bounds.cbounds import Bounds, MultiLabelBounds
from .._bounds.predicted import PredictedShares
from .._docstrings import documented
from .._io.numbers import check_sample_weight
from .._io.rows import as_rows, check_same_rows
from .._io.targets import targets_by_position
from .._voters.voter import final_input
from .answers import panel_of
from .fitted import vote_of
from .foreign import adapter_for, check_has_probabilities, foreign_vote


@documented
def cbound_scorer(
    estimator: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """Score a classifier by minus its best C-bound, for `scoring=`. Greater is better.

    The score does not depend on the ω that was fitted, so a search can compare values of ω. Under
    metadata routing it asks for `sample_weight`.

    Parameters
    ----------
    estimator : estimator
        A fitted classifier that has `predict_proba` and `classes_`, a fitted
        `MinCqAnswerEnsemble`, or a pipeline that ends in either.
    {X}
    {y}
    {sample_weight}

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
    bounds = bounds_of(estimator, predicted_shares(estimator, X, y, sample_weight))
    return -(bounds.hamming_bound if isinstance(bounds, MultiLabelBounds) else bounds.best)


def _scorer_request() -> MetadataRequest:
    request = MetadataRequest(owner="cbound_scorer")
    request.score.add_request(param="sample_weight", alias=True)
    return request


vars(cbound_scorer)["get_metadata_routing"] = _scorer_request
# Without routing, scikit-learn asks this of every scorer in a dict, even of a plain function.
vars(cbound_scorer)["_accept_sample_weight"] = lambda: True


def predicted_shares(
    estimator: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> PredictedShares:
    X = as_rows(X)
    if panel := panel_of(estimator, X):
        predicted = panel.ranked_shares(panel.read_labelled(final_input(estimator, X), y))
        return predicted._replace(weight=check_sample_weight(sample_weight, len(predicted.truth)))
    check_has_probabilities(estimator, "C-bounds")
    if vote := vote_of(estimator):
        adapter = vote.adapter
        targets = vote.targets(X, y, sample_weight)
        shares = estimator.predict_proba(X)
    else:
        adapter = adapter_for(estimator, y)
        targets = targets_by_position(adapter.coding, X, y, sample_weight)
        shares = adapter.problem.snap_ties(foreign_vote(estimator, adapter, X).copy())
    check_same_rows(shares, targets.y)
    rows = slice(None) if targets.is_labelled is None else targets.complete_rows()
    labelled = targets.take(rows)
    return PredictedShares(shares[rows], labelled.y, adapter.problem, labelled.weight)


def bounds_of(estimator: Any, predicted: PredictedShares) -> Bounds:
    bounds = predicted.bounds()
    vote = vote_of(estimator)
    return bounds if vote is None else vote.with_caveat(bounds)
