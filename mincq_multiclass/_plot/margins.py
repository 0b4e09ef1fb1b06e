"""A plot of the distribution of the margins."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._bounds.cbounds import Bounds, MultiLabelBounds
from .._docstrings import documented
from .._estimators.scorer import bounds_of, predicted_shares
from .._io.numbers import check_sample_weight
from .axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@documented
class MarginDisplay:
    """Cumulative distribution of the margins, with the risk and its bounds marked.

    The curve's height at zero is the risk. For a multi-label vote a second curve shows the
    margins of single labels, whose height at zero is the Hamming risk. Make it with
    `from_estimator`.

    Parameters
    ----------
    margins : array-like of shape (n_rows,)
        The margin of each row.
    bounds : MulticlassBounds or MultiLabelBounds
        The figures to mark.
    label_margins : array-like of shape (n_rows, n_labels), default=None
        The margin of each label of each row.
    {sample_weight}

    Attributes
    ----------
    {drawn}
    line_ : matplotlib Line2D
        The curve of `margins`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from mincq_multiclass import MarginDisplay, MinCqMulticlassClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> vote = MinCqMulticlassClassifier([("nb", GaussianNB()), ("knn", KNeighborsClassifier())])
    >>> MarginDisplay.from_estimator(vote.fit(X[::2], y[::2]), X[1::2], y[1::2]).margins.shape
    (89,)
    """

    def __init__(
        self,
        *,
        margins: ArrayLike,
        bounds: Bounds,
        label_margins: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        self.margins = margins
        self.bounds = bounds
        self.label_margins = label_margins
        self.sample_weight = sample_weight

    @classmethod
    @documented
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> "MarginDisplay":
        """Draw the margins of a fitted classifier on the rows given, with the bounds at ω = 2.

        Parameters
        ----------
        {model}
        {X}
        {y}
        {sample_weight}
        {ax}

        Returns
        -------
        display : MarginDisplay
            The display, drawn.
        """
        predicted = predicted_shares(estimator, X, y, sample_weight)
        shares, truth, problem, weight = predicted
        bounds = bounds_of(estimator, predicted)
        has_labels = isinstance(bounds, MultiLabelBounds)
        return cls(
            margins=problem.margin(shares, truth),
            bounds=bounds,
            label_margins=problem.part_margins(shares, truth) if has_labels else None,
            sample_weight=weight,
        ).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> "MarginDisplay":
        """Draw on `ax`, or on a new figure, and return the display."""
        ax = axes_or_new(ax, height=4.2)
        bounds = self.bounds
        ax.axvline(0, color="0.7", linewidth=0.8)
        levels = {"margin bound": bounds.margin_bound}
        if isinstance(bounds, MultiLabelBounds):
            self.line_ = self._curve(ax, self.margins, "rows", "subset risk", bounds.risk, "C0")
            levels[f"joint bound (ω = {bounds.omega:g})"] = bounds.omega_bound
            if self.label_margins is not None:
                self._curve(
                    ax, self.label_margins, "labels", "Hamming risk", bounds.hamming_risk, "C3"
                )
            levels["Hamming bound"] = bounds.hamming_bound
        else:
            self.line_ = self._curve(ax, self.margins, "rows", "risk", bounds.risk, "C0")
            levels["strength bound"] = bounds.strength_bound
            levels[f"ω-bound (ω = {bounds.omega:g})"] = bounds.omega_bound
        for i, (name, level) in enumerate(levels.items()):
            style = {"color": f"C{i + 1}", "linestyle": ("--", "-.", ":")[i], "linewidth": 1.2}
            ax.axhline(min(level, 1), label=f"{name}: {level:.3f}", **style)
        ax.set(xlabel="Margin", ylabel="Share with at most this margin", ylim=(-0.02, 1.02))
        ax.legend(loc="upper left", fontsize="small", title=bounds._note.capitalize() or None)
        self.ax_ = ax
        self.figure_ = ax.figure
        return self

    def _curve(
        self, ax: "Axes", margins: ArrayLike, unit: str, risk_name: str, risk: float, color: str
    ) -> Any:
        margins = np.asarray(margins)
        weights = check_sample_weight(self.sample_weight, len(margins))
        steps, places = np.unique(margins.ravel(), return_inverse=True)
        mass = np.bincount(places, None if weights is None else weights.repeat(margins[0].size))
        heights = np.r_[0, mass.cumsum() / mass.sum()]
        (line,) = ax.step(np.r_[steps[0], steps], heights, where="post", color=color, label=unit)
        ax.plot(0, risk, "o", color=color, label=f"{risk_name}: {risk:.3f}")
        return line
