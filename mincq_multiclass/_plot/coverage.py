"""A plot of the error rate against the share of rows on which the vote decides."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._bounds.cuts import Ranking
from .._certify.certificates import Certificate
from .._certify.certifying import certify
from .._certify.methods import Request
from .._docstrings import documented
from .._estimators.answers import panel_of
from .._estimators.fitted import vote_of
from .._io.rows import as_rows
from .._table.shares import true_share
from .._typing import Array
from .._voters.voter import final_input, final_step
from .axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@documented
class CoverageDisplay:
    """Error rate among the rows on which the vote is surest, with the certified point marked.

    Make it with `from_estimator`.

    Parameters
    ----------
    coverage : array-like of shape (n_thresholds,)
        The share of rows above each threshold on the probability of the predicted class.
    risk : array-like of shape (n_thresholds,)
        The error rate among those rows.
    certificate : Certificate, default=None
        The result of `certify` with `max_risk`, to mark.

    Attributes
    ----------
    {drawn}
    line_ : matplotlib Line2D
        The curve.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from mincq_multiclass import CoverageDisplay, MinCqMulticlassClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> voters = [("nb", GaussianNB()), ("knn", KNeighborsClassifier())]
    >>> vote = MinCqMulticlassClassifier(voters, voting="soft").fit(X[::2], y[::2])
    >>> display = CoverageDisplay.from_estimator(vote, X[1::2], y[1::2], max_risk=0.02)
    >>> display.certificate.coverage > 0.8
    True
    """

    def __init__(
        self, *, coverage: ArrayLike, risk: ArrayLike, certificate: Certificate | None = None
    ) -> None:
        self.coverage = coverage
        self.risk = risk
        self.certificate = certificate

    @classmethod
    @documented
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        max_risk: float | None = None,
        delta: float = 0.05,
        assume_fresh: bool = False,
        ax: "Axes | None" = None,
    ) -> "CoverageDisplay":
        """Draw the curve of a fitted classifier on fresh rows.

        Parameters
        ----------
        estimator : estimator
            A fitted `MinCqMulticlassClassifier` or `MinCqAnswerEnsemble`, or a pipeline that ends
            in one.
        {X}
        y : array-like of shape (n_rows,)
            Class labels, or right answers.
        max_risk : float, default=None
            The error rate to certify. Choose it before you see the curve. None marks no point.
        {delta}
        {assume_fresh}
        {ax}

        Returns
        -------
        display : CoverageDisplay
            The display, drawn.
        """
        request = Request(delta, "zero-one", max_risk, assume_fresh)
        errors, confidence, certificate = _examine(estimator, as_rows(X), y, request)
        ranking = Ranking.of(confidence, errors)
        counts = ranking.possible_counts()
        risk = ranking.n_wrong[counts] / counts
        return cls(coverage=counts / len(errors), risk=risk, certificate=certificate).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> "CoverageDisplay":
        """Draw on `ax`, or on a new figure, and return the display."""
        ax = axes_or_new(ax, height=4.2)
        found = self.certificate
        marker = "." if np.size(self.risk) < 30 else None
        (self.line_,) = ax.plot(self.coverage, self.risk, marker=marker, label="on these rows")
        if found is not None and found.max_risk is not None:
            missed = "" if found.coverage else ", which cannot be certified"
            label = f"max_risk: {found.max_risk:g}{missed}"
            ax.axhline(found.max_risk, color="C1", linestyle="--", linewidth=1.2, label=label)
            if found.coverage:
                word = "doubtful" if found.doubt else "certified"
                label = f"{word}: {found.coverage:.1%} of the rows"
                ax.plot(found.coverage, found.empirical_risk, "o", color="C2", label=label)
        ax.set(
            xlabel="Share of rows decided, by falling probability of the predicted class",
            xlim=(0, 1.02),
        )
        ax.set(ylabel="Error rate among them")
        ax.legend(loc="upper left", fontsize="small")
        self.ax_ = ax
        self.figure_ = ax.figure
        return self


def _examine(
    estimator: Any, X: Any, y: ArrayLike, request: Request
) -> tuple[Array, Array, Certificate | None]:
    """Return each row's error and confidence, (n,), and the certificate if one is asked for."""
    certificate = None
    if panel := panel_of(estimator, X):
        table = panel.read_labelled(final_input(estimator, X), y)
        if request.max_risk is not None:
            certificate = panel.certify(
                table, request.delta, request.max_risk, request.assume_fresh
            )
        return *panel.errors_and_confidence(table), certificate
    vote = vote_of(estimator)
    if vote is None or vote.adapter.multilabel:
        raise TypeError(
            "CoverageDisplay takes a MinCqMulticlassClassifier or MinCqAnswerEnsemble, or a"
            f" pipeline that ends in one; got {type(final_step(estimator)).__name__}."
        )
    X = final_input(estimator, X)
    if request.max_risk is not None:
        certificate = certify(vote, X, y, "holdout", request)
    vote = vote.admitting(X)
    source = vote.read_labelled(X, y)
    probabilities = source.table.gather(vote.rule.probabilities, vote.rule.width(source.table))
    decisions = vote.rule.decide(probabilities)
    return decisions != source.y, true_share(probabilities, decisions), certificate
