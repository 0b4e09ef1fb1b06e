"""The multiclass classifier. Pickles name this module, so its name must stay."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import LabelEncoder

from .._chunks import Array
from .._learning.weights import MULTICLASS_MARGINS, LearnedWeights
from .._pool.adapter import Task
from .._pool.multiclass import MulticlassTask
from .._pool.voters import Voter
from .._theory.certificates import Certificate
from .._validation import check_choice
from .base import BaseMinCq


class MinCqMulticlassClassifier(BaseMinCq):
    """A `VotingClassifier` that learns its weights by minimising a C-bound.

    Unfitted voters vote out of fold, and are then refitted on all rows. Fitted voters vote as
    they are. The weights solve a quadratic program on these votes.

    Parameters
    ----------
    estimators : list of (str, classifier)
        The voters. Wrap a fitted one in `FrozenEstimator`, or see `cv`. "drop" leaves one out.
    voting : {"hard", "soft"}, default="hard"
        Whether voters give labels or probabilities. Soft voting is usually more accurate; under
        it, a voter without `predict_proba` casts a hard vote.
    weights : array-like of shape (len(estimators),), default=None
        The prior, toward which `alpha` pulls the weights. None is equal weights. A voter with
        prior 0 gets weight 0.
    omega : float or "auto", default="auto"
        The true class should get more than 1/`omega` of the vote. It is at least 1, and "auto"
        is the number of classes.
    margin : {"omega", "strength"}, default="omega"
        "omega" minimises the C-bound of the ω-margin. "strength" minimises a bound on the risk
        that compares the true class with each rival, and ignores `omega`.
    alpha : float or "auto", default="auto"
        How hard the weights are pulled toward the prior. 0 gives the least C-bound, and `np.inf`
        keeps the prior, as `VotingClassifier` does. "auto" starts at 0.002, and halves it until
        it costs at most 0.02 of C-bound.
    max_weight : float, default=None
        The most weight that one voter may get, from 1/n_voters to 1.
    cv : int, splitter, list of (train, test) or "prefit", default=None
        The folds on which unfitted voters vote. None is up to 5 stratified folds, and keeps the
        prior with under 20 rows. "prefit" says that every voter is fitted already.
    solver : str, default="auto"
        "auto" uses SciPy's NNLS, and cvxpy if that fails or `max_weight` binds. Any installed
        cvxpy solver of quadratic programs can be named instead, such as "CLARABEL" or "OSQP".
    memory : str, path or joblib.Memory, default=None
        Where to cache the voters that `fit` trains and their out-of-fold votes, so that a search
        over `omega`, `alpha`, `margin` or `max_weight` trains each voter once per split.
    n_jobs : int, default=None
        The number of joblib jobs for training and voting; -1 is all processors.
    flatten_transform : bool, default=True
        Under soft voting, whether `transform` returns two dimensions or three.
    verbose : bool, default=False
        Whether to show a progress bar while the voters are trained.

    Attributes
    ----------
    weights_ : ndarray of shape (n_voters,)
        The learned weights, in the order of `estimators_`. They sum to 1.
    named_weights_ : Bunch
        The same weights, by name.
    omega_ : float
        The ω that was solved for; 2 under the strength program or if nothing was solved.
    alpha_ : float
        The α that was used; infinite if nothing was solved.
    margin_ : str
        The margin that was solved for, or "prior" if nothing was.
    objective_ : float
        The program's optimal value, penalty included; NaN if nothing was solved.
    estimators_ : list of classifiers
        The fitted voters, without those dropped.
    named_estimators_ : Bunch
        The fitted voters by name, with "drop" for those dropped.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels of `y` and of the fitted voters.
    le_ : LabelEncoder
        Maps labels to their positions in `classes_`, and back.
    n_features_in_ : int
        The number of columns of `X`, if it has columns.
    feature_names_in_ : ndarray of str
        Their names, if it has names.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from mincq_multiclass import MinCqMulticlassClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> voters = [("bayes", GaussianNB()), ("knn", KNeighborsClassifier())]
    >>> vote = MinCqMulticlassClassifier(voters, voting="soft").fit(X[::2], y[::2])
    >>> vote.named_weights_["bayes"] > vote.named_weights_["knn"]
    True
    >>> bounds = vote.cbound_score(X[1::2], y[1::2])
    >>> bounds.risk <= bounds.best < 0.25
    True
    """

    _task_type = MulticlassTask
    _margins = MULTICLASS_MARGINS
    _multilabel = False

    def predict(self, X: Any) -> Array:
        """Return the class with the largest share of the vote. The first class wins a tie.

        Parameters
        ----------
        X : array-like of n_rows rows
            Input for the voters. Voters of weight zero are not called.

        Returns
        -------
        y : ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        codes = self._vote(X, partial(np.argmax, axis=1))
        return self.classes_[codes]

    def decision_function(self, X: Any) -> Array:
        """Return scores that agree with `predict`.

        Parameters
        ----------
        X : array-like of n_rows rows
            Input for the voters.

        Returns
        -------
        scores : ndarray of shape (n_rows, n_classes) or (n_rows,)
            The shares of the vote. With two classes, the second's share less the first's.
        """
        shares = self.predict_proba(X)
        return shares[:, 1] - shares[:, 0] if shares.shape[1] == 2 else shares

    def certify(
        self, X: Any, y: ArrayLike, *, method: str = "auto", delta: float = 0.05
    ) -> Certificate:
        """Bound the true error rate, with probability at least 1 − `delta`.

        The rows must be drawn independently from the distribution of interest. The voters must
        not have seen them, and they must not have served to choose the pool, the prior or
        `voting`. Choose one method beforehand: the least of several is no certificate.

        Parameters
        ----------
        X, y : array-like
            As for `fit`. The very rows that `fit` saw are refused for "holdout", and for every
            method if `fit` trained a voter. Shuffled copies and subsets go undetected.
        method : {"auto", "holdout", "cover", "tandem", "cbound"}, default="auto"
            "holdout" is the tightest, and needs rows that played no part in the weights. The
            others also hold on rows that gave the weights, or served to tune `omega` or `alpha`.
            "auto" is "holdout" if `fit` trained a voter, and otherwise "cover".
        delta : float, default=0.05
            The probability allowed for the guarantee to fail.

        Returns
        -------
        certificate : Certificate
            The bound is its `risk_bound`. It prints as one sentence.
        """
        check_choice("method", method, ("auto", "holdout", "cover", "tandem", "cbound"))
        return self._certify(X, y, method, delta, "zero-one")

    def _fitted_state(
        self, task: Task, voters: list[Voter], learned: LearnedWeights
    ) -> dict[str, Any]:
        encoder = LabelEncoder().fit(task.classes)
        return super()._fitted_state(task, voters, learned) | {"le_": encoder}
