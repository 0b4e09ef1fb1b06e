"""The C-bound of any fitted classifier with probabilities, as a scikit-learn scorer."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from .._docstrings import documented
from .._theory.arrays import ArrayVotes
from .._theory.bounds import Bounds, MultiLabelBounds, source_bounds
from .._theory.sources import LabelledVotes
from .._theory.votes import snap_ties
from .._typing import Array
from .._validation import check_sample_weight
from .._voters.rows import as_rows, check_same_rows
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
    {model}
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
    shares, truth = shares_and_truth(estimator, X, y)
    bounds = bounds_of(estimator, shares, truth, sample_weight)
    return -(bounds.hamming_bound if isinstance(bounds, MultiLabelBounds) else bounds.best)


def _scorer_request() -> MetadataRequest:
    request = MetadataRequest(owner="cbound_scorer")
    request.score.add_request(param="sample_weight", alias=True)
    return request


vars(cbound_scorer)["get_metadata_routing"] = _scorer_request
# Without routing, scikit-learn asks this of every scorer in a dict, even of a plain function.
vars(cbound_scorer)["_accept_sample_weight"] = lambda: True


def shares_and_truth(estimator: Any, X: Any, y: ArrayLike) -> tuple[Array, Array]:
    """Return a classifier's probabilities with their ties exact, and y encoded to match."""
    X = as_rows(X)
    check_has_probabilities(estimator, "C-bounds")
    if vote := vote_of(estimator):
        truth = vote.adapter.encode(y)
        shares = estimator.predict_proba(X)
    else:
        adapter = adapter_for(estimator, y)
        truth = adapter.encode(y)
        shares = snap_ties(foreign_vote(estimator, adapter, X).copy(), adapter.multilabel)
    check_same_rows(shares, truth)
    return shares, truth


def bounds_of(
    estimator: Any, shares: Array, truth: Array, sample_weight: ArrayLike | None
) -> Bounds:
    """Bound the probabilities as if they were the votes of a single voter."""
    n_outputs = shares.shape[1]
    votes = ArrayVotes(shares[:, None], n_outputs, multilabel=truth.ndim == 2)
    source = LabelledVotes(votes, truth, check_sample_weight(sample_weight, len(truth)))
    bounds = source_bounds(source, lambda chunk: chunk.block()[:, 0], n_outputs, omega=2)
    vote = vote_of(estimator)
    return bounds if vote is None else vote.with_caveat(bounds)
