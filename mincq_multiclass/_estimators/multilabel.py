"""The multi-label classifier. Pickles name this module, so its name must stay."""

from typing import Any

from numpy.typing import ArrayLike

from .._chunks import Array
from .._learning.weights import MULTILABEL_MARGINS
from .._pool.multilabel import MultiLabelTask
from .._theory.certificates import Certificate
from .._validation import check_choice
from .base import BaseMinCq


class MinCqMultiLabelClassifier(BaseMinCq):
    """A weighted vote of multi-label voters that learns its weights by minimising a C-bound.

    A label is predicted where it gets more than half of the vote.

    Parameters
    ----------
    estimators : list of (str, classifier)
        The voters. An unfitted one that cannot take several labels is fitted once per label.
        Wrap a fitted one in `FrozenEstimator`, or see `cv`. "drop" leaves one out.
    omega : float or "auto", default="auto"
        The true value of a label should get more than 1/`omega` of the vote. It is at least 1,
        and "auto" is 2.
    margin : {"labelwise", "joint"}, default="labelwise"
        "labelwise" minimises the C-bound of the Hamming risk, and "joint" that of the subset
        risk. At ω = 2, "joint" needs a voter that gets under half a label wrong per row; without
        one it warns and solves "labelwise".
    voting, weights, alpha, max_weight, cv, solver, memory, n_jobs, flatten_transform, verbose
        As for `MinCqMulticlassClassifier`. The default folds spread each set of labels.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The numbers of the labels, from 0.
    estimators_ : list of classifiers
        The fitted voters, without those dropped. One that was fitted once per label, or without
        the labels that never vary, is in a wrapper whose `estimators_` holds the fitted copies.
    weights_, named_weights_, omega_, alpha_, margin_, objective_, named_estimators_
        As for `MinCqMulticlassClassifier`.
    n_features_in_, feature_names_in_
        As for `MinCqMulticlassClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> from sklearn.naive_bayes import MultinomialNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from mincq_multiclass import MinCqMultiLabelClassifier
    >>> X, Y = make_multilabel_classification(n_samples=300, n_classes=4, random_state=0)
    >>> voters = [("bayes", MultinomialNB()), ("knn", KNeighborsClassifier())]
    >>> vote = MinCqMultiLabelClassifier(voters, voting="soft").fit(X[:200], Y[:200])
    >>> vote.predict(X[200:]).shape
    (100, 4)
    >>> bounds = vote.cbound_score(X[200:], Y[200:])
    >>> bounds.hamming_risk <= bounds.hamming_bound
    True
    """

    _task_type = MultiLabelTask
    _margins = MULTILABEL_MARGINS
    _multilabel = True

    # scikit-learn reads parameters from the signature, and here `margin` has another default.
    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        voting: str = "hard",
        weights: ArrayLike | None = None,
        omega: float | str = "auto",
        margin: str = "labelwise",
        alpha: float | str = "auto",
        max_weight: float | None = None,
        cv: Any = None,
        solver: str = "auto",
        memory: Any = None,
        n_jobs: int | None = None,
        flatten_transform: bool = True,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            estimators,
            voting=voting,
            weights=weights,
            omega=omega,
            margin=margin,
            alpha=alpha,
            max_weight=max_weight,
            cv=cv,
            solver=solver,
            memory=memory,
            n_jobs=n_jobs,
            flatten_transform=flatten_transform,
            verbose=verbose,
        )

    def predict(self, X: Any) -> Array:
        """Return the labels that get more than half of the vote. A tie is "absent".

        Parameters
        ----------
        X : array-like of n_rows rows
            Input for the voters. Voters of weight zero are not called.

        Returns
        -------
        Y : ndarray of shape (n_rows, n_labels)
            A dense matrix of 0 and 1.
        """
        return (self.predict_proba(X) > 0.5).astype(int)

    def decision_function(self, X: Any) -> Array:
        """Return scores that are positive where `predict` gives 1.

        Parameters
        ----------
        X : array-like of n_rows rows
            Input for the voters.

        Returns
        -------
        scores : ndarray of shape (n_rows, n_labels)
            Each label's share of the vote, less 1/2.
        """
        return self.predict_proba(X) - 0.5

    def certify(
        self,
        X: Any,
        y: ArrayLike,
        *,
        method: str = "auto",
        delta: float = 0.05,
        loss: str = "hamming",
    ) -> Certificate:
        """Bound the true Hamming or subset risk, with probability at least 1 − `delta`.

        The conditions on the rows are those of `MinCqMulticlassClassifier.certify`.

        Parameters
        ----------
        X, y, delta
            As for `MinCqMulticlassClassifier.certify`.
        method : {"auto", "holdout", "cover"}, default="auto"
            As for `MinCqMulticlassClassifier.certify`.
        loss : {"hamming", "subset"}, default="hamming"
            The share of labels that are wrong, or of rows with any label wrong.

        Returns
        -------
        certificate : Certificate
            The bound is its `risk_bound`. It prints as one sentence.
        """
        check_choice("For multi-label data, method", method, ("auto", "holdout", "cover"))
        return self._certify(X, y, method, delta, check_choice("loss", loss, ("hamming", "subset")))
