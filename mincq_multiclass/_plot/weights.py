"""A plot of the learned weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._estimators.base import BaseMinCq
from .._estimators.scorer import final_step
from .axes import axes_or_new

# More bars than this, and their names could not be read.
_MAX_BARS = 25


class WeightsDisplay:
    """The learned weights by name, largest first, beside the prior.

    Of a pool with more than 25 voters it draws the 25 heaviest, and sums up the rest in words.
    Make it with `from_estimator`.

    Parameters
    ----------
    names : list of str
        The voters' names.
    weights, prior : array-like of shape (n_voters,)
        Their learned and prior weights.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    bars_ : matplotlib BarContainer
        The bars of the learned weights.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from mincq_multiclass import MinCqMulticlassClassifier, WeightsDisplay
    >>> vote = MinCqMulticlassClassifier([("nb", GaussianNB()), ("knn", KNeighborsClassifier())])
    >>> WeightsDisplay.from_estimator(vote.fit(*load_wine(return_X_y=True))).names
    ['nb', 'knn']
    """

    def __init__(self, *, names: Sequence[str], weights: ArrayLike, prior: ArrayLike) -> None:
        self.names = names
        self.weights = weights
        self.prior = prior

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> "WeightsDisplay":
        """Draw the weights of a fitted classifier.

        Parameters
        ----------
        estimator : classifier
            Either MinCq classifier, fitted, or a pipeline that ends in one.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : WeightsDisplay
            The display, drawn.
        """
        vote = final_step(estimator)
        if not isinstance(vote, BaseMinCq):
            raise TypeError(
                "WeightsDisplay takes a MinCqMulticlassClassifier or MinCqMultiLabelClassifier,"
                f" or a pipeline that ends in one; got {type(vote).__name__}."
            )
        check_is_fitted(vote)
        names = list(vote.named_weights_)
        return cls(names=names, weights=vote.weights_.copy(), prior=vote._prior.copy()).plot(ax)

    def plot(self, ax: Any = None) -> "WeightsDisplay":
        """Draw on `ax`, or on a new figure, and return the display."""
        weights, prior = np.asarray(self.weights), np.asarray(self.prior)
        shown, rest = np.split(np.argsort(-weights, kind="stable"), [_MAX_BARS])
        ax = axes_or_new(ax, height=1.6 + 0.2 * len(shown))
        places = np.arange(len(shown))
        self.bars_ = ax.barh(places, weights[shown], height=0.7, label="learned")
        (marks,) = ax.plot(prior[shown], places, "D", color="C1", markersize=4, label="prior")
        ax.set_yticks(places, [self.names[j] for j in shown], fontsize="small")
        label = "Weight"
        if len(rest):
            label += (
                f"\nNot shown: {len(rest)} more, with {weights[rest].sum():.1%} of the weight"
                f" ({np.count_nonzero(weights[rest] == 0)} at zero)"
            )
        ax.set(xlabel=label, xlim=(0, None), ylim=(len(shown) - 0.4, -0.6))
        ax.legend(handles=[self.bars_, marks], loc="best")
        self.ax_, self.figure_ = ax, ax.figure
        return self
