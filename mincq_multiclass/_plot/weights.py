"""A plot of the learned weights."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._chunks import spread
from .._compat import migrate_weights_display
from .._docstrings import documented
from .._estimators.answers import panel_of
from .._estimators.fitted import vote_of
from .._io.names import Names
from .._typing import Array
from .._voters.voter import final_step
from .axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More bars than this, and their names could not be read.
_MAX_BARS = 25
# Users' text is drawn as it is, and never as maths.
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": "small"}


@documented
class WeightsDisplay:
    """Learned weights by name, largest first, beside the prior.

    Of a pool with more than 25 voters it draws the 25 heaviest, and sums up the rest in words.
    For a classwise model it can draw instead how far each voter is trusted on each class. Make it
    with `from_estimator`.

    Parameters
    ----------
    names : list of str
        The voters' names.
    weights : array-like of shape (n_voters,)
        Their learned weights.
    prior : array-like of shape (n_voters,)
        Their prior weights.
    trust : array-like of shape (n_voters, n_classes), default=None
        How far a class's score, in log-odds, rises as the voter's share for it goes from 0 to 1.
        If it is given, it is drawn in place of the weights.
    classes : array-like of shape (n_classes,), default=None
        The names of the columns of `trust`. None numbers them.

    Attributes
    ----------
    {drawn}
    bars_ : matplotlib BarContainer
        The bars of the learned weights, if they are drawn.
    image_ : matplotlib AxesImage
        The table of `trust`, if it is drawn.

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

    def __init__(
        self,
        *,
        names: Sequence[str],
        weights: ArrayLike,
        prior: ArrayLike,
        trust: ArrayLike | None = None,
        classes: ArrayLike | Names | None = None,
    ) -> None:
        self.names = names
        self.weights = weights
        self.prior = prior
        self.trust = trust
        self.classes = classes

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(migrate_weights_display(state))

    @classmethod
    @documented
    def from_estimator(
        cls, estimator: Any, *, by_class: bool = False, ax: "Axes | None" = None
    ) -> "WeightsDisplay":
        """Draw the weights of a fitted classifier.

        Parameters
        ----------
        estimator : estimator
            Either MinCq classifier or a `MinCqAnswerEnsemble`, fitted, or a pipeline that ends in
            one.
        by_class : bool, default=False
            Whether to draw the trust in each voter on each class or label. It needs
            `calibration="classwise"`.
        {ax}

        Returns
        -------
        display : WeightsDisplay
            The display, drawn.
        """
        if panel := panel_of(estimator):
            if by_class:
                raise ValueError("by_class=True needs classes, and a MinCqAnswerEnsemble has none.")
            equal = np.full(len(panel.names), 1 / len(panel.names))
            return cls(names=panel.names, weights=panel.weights, prior=equal).plot(ax)
        vote = vote_of(estimator)
        if vote is None:
            raise TypeError(
                "WeightsDisplay takes a MinCqMulticlassClassifier, MinCqMultiLabelClassifier or"
                " MinCqAnswerEnsemble, or a pipeline that ends in one;"
                f" got {type(final_step(estimator)).__name__}."
            )
        rule = vote.rule
        trust = None
        if by_class:
            if rule.calibration is None or not rule.classwise:
                raise ValueError("by_class=True needs a model fitted with calibration='classwise'.")
            trust = rule.calibration.trust_by_class(rule.weights)
            trust = spread(trust, vote.called, len(vote.voters))
        return cls(
            names=vote.names,
            weights=vote.weights.copy(),
            prior=vote.prior / vote.prior.sum(),
            trust=trust,
            classes=vote.adapter.coding.labels,
        ).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> "WeightsDisplay":
        """Draw on `ax`, or on a new figure, and return the display."""
        rank = np.asarray(self.weights) if self.trust is None else np.asarray(self.trust).mean(1)
        shown, rest = np.split(np.argsort(-rank, kind="stable"), [_MAX_BARS])
        ax = axes_or_new(ax, height=1.6 + 0.2 * len(shown))
        label = self._bars(ax, shown) if self.trust is None else self._table(ax, shown)
        ax.set_yticks(np.arange(len(shown)), [self.names[j] for j in shown], **_AS_TEXT)
        if len(rest):
            weights = np.asarray(self.weights)[rest]
            label += (
                f"\nNot shown: {len(rest)} more, with {weights.sum():.1%} of the weight"
                f" ({np.count_nonzero(weights == 0)} at zero)"
            )
        ax.set_xlabel(label)
        self.ax_ = ax
        self.figure_ = ax.figure
        return self

    def _bars(self, ax: "Axes", shown: Array) -> str:
        weights = np.asarray(self.weights)
        prior = np.asarray(self.prior)
        places = np.arange(len(shown))
        self.bars_ = ax.barh(places, weights[shown], height=0.7, label="learned")
        (marks,) = ax.plot(prior[shown], places, "D", color="C1", markersize=4, label="prior")
        ax.set(xlim=(0, None), ylim=(len(shown) - 0.4, -0.6))
        ax.legend(handles=[self.bars_, marks], loc="best")
        return "Weight"

    def _table(self, ax: "Axes", shown: Array) -> str:
        trust = np.asarray(self.trust)[shown]
        most = np.abs(trust).max() or 1
        places = np.arange(trust.shape[1])
        self.image_ = ax.imshow(trust, cmap="RdBu", vmin=-most, vmax=most, aspect="auto")
        ax.figure.colorbar(self.image_, ax=ax, label="Trust (log-odds)")
        step = math.ceil(len(places) / _MAX_BARS)
        classes = places if self.classes is None else np.asarray(self.classes, object)
        names = list(map(str, classes[::step]))
        slant: dict[str, Any] = {}
        if sum(map(len, names)) > 50:
            slant = {"rotation": 45, "ha": "right"}
        ax.set_xticks(places[::step], names, **_AS_TEXT, **slant)
        return "Class or label"
