"""From votes to weights: which program to solve, and what to do if it has no solution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from .._chunks import Array
from .._theory.votes import TIE
from .._validation import (
    VoteTable,
    check_choice,
    check_distribution,
    check_omega,
    check_table,
    is_number,
)
from .._warnings import VacuousBoundWarning, warn
from .moments import MarginMoments, table_moments
from .omega import Solution, solve_linear
from .solvers import best_allowed, check_solver
from .strength import solve_strength

# The first of each is the default.
MULTICLASS_MARGINS = ("omega", "strength")
MULTILABEL_MARGINS = ("labelwise", "joint")

# A larger KKT residual gets a warning.
_POOR_RESIDUAL = 1e-4


@dataclass(frozen=True, eq=False)
class LearnedWeights:
    """The weights, and the program that gave them.

    Attributes
    ----------
    weights : ndarray of shape (n_voters,)
        The weights ρ. They are not negative and sum to 1.
    omega : float
        The ω that was solved for; 2 under the strength program or if nothing was solved.
    alpha : float
        The α that was used; infinite if nothing was solved.
    margin : str
        The margin that was solved for, or "prior" if nothing was.
    objective : float
        The program's optimal value, penalty included; NaN if nothing was solved.
    kkt_residual : float
        How far the solution is from optimal, 0 being exact; NaN if nothing was solved.
    """

    weights: Array
    omega: float
    alpha: float
    margin: str
    objective: float
    kkt_residual: float


def learn_weights(
    votes: ArrayLike,
    y: ArrayLike,
    *,
    omega: float | str = "auto",
    margin: str | None = None,
    alpha: float | str = "auto",
    prior: ArrayLike | None = None,
    max_weight: float | None = None,
    solver: str = "auto",
    sample_weight: ArrayLike | None = None,
    n_classes: int | None = None,
) -> LearnedWeights:
    """Learn the weights of a vote from its voters' predictions.

    The predictions must be for rows that the voters were not trained on. If no weights have a
    positive mean margin, a `VacuousBoundWarning` says what was solved instead.

    Parameters
    ----------
    votes, y : array-like
        As for `cbounds`.
    omega, alpha, max_weight, solver
        As for `MinCqMulticlassClassifier`.
    margin : {"omega", "strength", "labelwise", "joint"}, default=None
        As for the two classifiers. None is "omega" for class codes, and "labelwise" for an
        indicator matrix.
    prior : array-like of shape (n_voters,), default=None
        The weights that `alpha` pulls toward. None is equal weights. A voter with prior 0 gets
        weight 0.
    sample_weight, n_classes
        As for `cbounds`.

    Returns
    -------
    result : LearnedWeights
        The weights, and the program that gave them.

    Examples
    --------
    Two voters that err on different rows share the weight, and a poor one gets none.

    >>> from mincq_multiclass import learn_weights
    >>> votes = [[0, 0, 1], [1, 1, 2], [2, 2, 0], [0, 1, 2], [2, 1, 0], [2, 2, 1]]
    >>> learn_weights(votes, [0, 1, 2, 0, 1, 2]).weights.round(2)
    array([0.5, 0.5, 0. ])
    """
    table = check_table(votes, y, sample_weight, n_classes)
    margins = MULTILABEL_MARGINS if table.y.ndim == 2 else MULTICLASS_MARGINS
    program = Program.checked(
        margin=check_choice("margin", margins[0] if margin is None else margin, margins),
        omega=omega,
        alpha=alpha,
        prior=check_distribution(prior, table.votes.shape[1], "prior"),
        max_weight=max_weight,
        solver=solver,
    )
    return program.solve_table(table, program.voters)


@dataclass(frozen=True)
class Program:
    """Checked settings. None stands for "auto"."""

    margin: str
    omega: float | None
    alpha: float | None
    prior: Array
    cap: float
    solver: str

    @classmethod
    def checked(
        cls, *, margin: str, omega: Any, alpha: Any, prior: Array, max_weight: Any, solver: Any
    ) -> "Program":
        omega = None if _is_auto(omega) else check_omega(omega)
        if not (_is_auto(alpha) or (is_number(alpha) and alpha >= 0)):
            raise ValueError(f"alpha must be 'auto' or a number from 0 to np.inf; got {alpha!r}.")
        cap = 1.0 if max_weight is None else max_weight
        if not (is_number(cap) and 0 < cap <= 1):
            raise ValueError(f"max_weight must be None or a number in (0, 1]; got {max_weight!r}.")
        n_voters = np.count_nonzero(prior)
        if cap * n_voters < 1 - TIE:
            raise ValueError(
                f"max_weight={cap:g} cannot be met: the weights of {n_voters} voters sum to 1, so"
                f" it must be at least 1/{n_voters}."
            )
        alpha = None if _is_auto(alpha) else float(alpha)
        return cls(margin, omega, alpha, prior, float(cap), check_solver(solver))

    @property
    def voters(self) -> Array:
        """The voters in the program: those with a positive prior."""
        return np.flatnonzero(self.prior)

    def keep_prior(self, reason: str = "alpha is infinite") -> LearnedWeights:
        if self.prior.max() > self.cap + TIE:
            raise ValueError(
                f"The weights would be the prior, as {reason}, but the prior's largest weight,"
                f" {self.prior.max():g}, is above max_weight={self.cap:g}."
            )
        return LearnedWeights(self.prior.copy(), 2.0, np.inf, "prior", np.nan, np.nan)

    def solve_table(self, table: VoteTable, columns: Array) -> LearnedWeights:
        """Solve from whole votes, in which the program's voters are `columns`."""
        moments, n_outputs = table_moments(table, self.margin == "joint")
        moments = {name: whole.select(columns) for name, whole in moments.items()}
        if self.margin != "strength" or self.alpha == np.inf:
            return self.solve_moments(moments, n_outputs)
        # The mean strength is positive exactly when the mean ω-margin at ω = Q is.
        if self._first_solvable(moments, [("omega", n_outputs)]) is None:
            return self._vacuous_prior()
        alpha = self.alpha
        if alpha is None:
            alpha = self._solve_linear(moments, "omega", n_outputs).alpha
        prior = self.prior[self.voters]
        solution = solve_strength(table, n_outputs, columns, prior, alpha, self.cap, self.solver)
        return self._result(solution, "strength", 2)

    def solve_moments(self, moments: MarginMoments, n_outputs: int) -> LearnedWeights:
        """Solve for a linear margin, from the moments of the program's voters."""
        if self.alpha == np.inf:
            return self.keep_prior()
        last = "omega" if self.margin == "omega" else "labelwise"
        natural = n_outputs if last == "omega" else 2
        omega = self.omega or natural
        steps = [(self.margin, omega), (last, omega), (last, max(omega, natural))]
        step = self._first_solvable(moments, list(dict.fromkeys(steps)))
        if step is None:
            return self._vacuous_prior()
        return self._result(self._solve_linear(moments, *step), *step)

    def _solve_linear(self, moments: MarginMoments, margin: str, omega: float) -> Solution:
        m, G = moments[margin].at(omega)
        return solve_linear(m, G, self.prior[self.voters], self.alpha, self.cap, self.solver)

    def _vacuous_prior(self) -> LearnedWeights:
        return self.keep_prior("no allowed weights have a positive mean margin")

    def _first_solvable(
        self, moments: MarginMoments, steps: list[tuple[str, float]]
    ) -> tuple[str, float] | None:
        """Find the first (margin, ω) that allowed weights make positive; warn if it steps down.

        This is decided before solving, since without such weights a solver returns noise.
        """
        found, reasons = None, []
        for margin, omega in steps:
            mean = moments[margin].mean
            reachable = mean @ best_allowed(mean, self.cap)
            if reachable - 1 / omega > TIE:
                found = margin, omega
                break
            reason = _shortfall(margin, omega, mean.max())
            if mean.max() - 1 / omega > TIE:
                reason += f", and max_weight={self.cap:g} forces weight onto voters that fall short"
            reasons.append(reason + ".")
        if reasons:
            outcome = "Keeping the prior weights. Use better voters"
            if found:
                outcome = (
                    f"Solving margin={found[0]!r} with omega={found[1]:g} instead."
                    " Ask for that to silence this warning, or use better voters"
                )
            remedy = "." if self.cap == 1 else " or a larger max_weight."
            warn(
                f"No weights have a positive mean margin. {' '.join(reasons)} {outcome}{remedy}",
                VacuousBoundWarning,
            )
        return found

    def _result(self, solution: Solution, margin: str, omega: float) -> LearnedWeights:
        w, alpha, objective, residual = solution
        if residual > _POOR_RESIDUAL:
            warn(
                f"The weights may not be optimal: their KKT residual is {residual:.2g}."
                " Try another solver, or a larger alpha.",
                ConvergenceWarning,
            )
        weights = np.zeros(len(self.prior))
        weights[self.voters] = np.minimum(w / w.sum(), self.cap)
        return LearnedWeights(weights, float(omega), alpha, margin, float(objective), residual)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _shortfall(margin: str, omega: float, best: float) -> str:
    if margin == "joint":
        return (
            f"With omega={omega:g} the joint margin needs under {1 - 1 / omega:.3g} labels wrong"
            f" per row; the best voter gets {1 - best:.3g} wrong"
        )
    truth = "class" if margin == "omega" else "value of a label"
    return (
        f"With omega={omega:g} the true {truth} needs a mean share above {1 / omega:.3g};"
        f" the best voter gives it {best:.3g}"
    )
