"""From votes to weights: which program to solve, and what to do if it has no solution."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._chunks import spread
from .._table.labelled import LabelledTable
from .._table.shares import TIE
from .._typing import Array
from .._validation import check_omega, is_keyword, is_number
from .._warnings import VacuousBoundWarning, warn
from .moments import Moments
from .omega import Solution, solve_linear
from .selection import choose_voters
from .solvers import best_allowed, check_solver
from .strength import solve_strength

# The first of each is the default.
MULTICLASS_MARGINS = ("omega", "strength")
MULTILABEL_MARGINS = ("labelwise", "joint")

# The program needs four matrices of voters by voters, which take 13 GB at this size.
MAX_VOTERS = 20_000
# A larger KKT residual gets a warning.
_POOR_RESIDUAL = 1e-4

Step = tuple[str, float]  # a linear margin, and its ω


@dataclass(frozen=True, eq=False)
class LearnedWeights:
    """Weights of a vote, and the program that gave them.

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


def check_pool_size(n_voters: int) -> None:
    if n_voters > MAX_VOTERS:
        raise ValueError(
            f"Weights can be learned for at most {MAX_VOTERS:,} voters; got {n_voters:,}. Use fewer"
            " voters, or alpha=np.inf to keep the prior. In an array, voters are the second axis."
        )


@dataclass(frozen=True)
class WeightLearner:
    """Checked settings for learning the weights. None stands for "auto"."""

    margin: str
    omega: float | None
    alpha: float | None
    prior: Array  # (voters,); it sums to 1, and a 0 leaves its voter out
    cap: float  # the largest weight that a voter may have
    solver: str

    @classmethod
    def checked(
        cls,
        *,
        margin: str,
        omega: float | str,
        alpha: float | str,
        prior: Array,
        max_weight: float | None,
        solver: str,
    ) -> "WeightLearner":
        checked_omega = None if is_keyword(omega, "auto") else check_omega(omega)
        if not (is_keyword(alpha, "auto") or (is_number(alpha) and alpha >= 0)):
            raise ValueError(f"alpha must be 'auto' or a number from 0 to np.inf; got {alpha!r}.")
        cap = 1.0 if max_weight is None else max_weight
        if not (is_number(cap) and 0 < cap <= 1):
            raise ValueError(f"max_weight must be None or a number in (0, 1]; got {max_weight!r}.")
        checked_alpha = None if is_keyword(alpha, "auto") else float(alpha)
        learner = cls(margin, checked_omega, checked_alpha, prior, float(cap), check_solver(solver))
        learner.check_cap(len(learner.voter_indices))
        return learner

    def check_cap(self, n_voters: int) -> None:
        if self.cap * n_voters < 1 - TIE:
            raise ValueError(
                f"max_weight={self.cap:g} cannot be met: the weights of {n_voters} voters sum to 1,"
                f" so it must be at least 1/{n_voters}."
            )

    @property
    def voter_indices(self) -> Array:
        """Indices of the voters in the program: those with a positive prior."""
        return np.flatnonzero(self.prior)

    @property
    def keeps_prior(self) -> bool:
        return self.alpha == np.inf

    @property
    def needs_votes(self) -> bool:
        """True if the program needs whole votes, and not only their moments."""
        return self.margin == "strength" and not self.keeps_prior

    def subset(self, voter_indices: Array) -> "WeightLearner":
        """Make the learner for a pool of only these voters."""
        return replace(self, prior=self.prior[voter_indices] / self.prior[voter_indices].sum())

    def without_all_but(self, voter_indices: Array) -> "WeightLearner":
        """Make the learner for the same pool, in which the other voters have a prior of 0."""
        if len(voter_indices) == len(self.voter_indices):
            return self
        self.check_cap(len(voter_indices))
        prior = np.zeros_like(self.prior)
        prior[voter_indices] = self.subset(voter_indices).prior
        return replace(self, prior=prior)

    def with_prior(self, weights: Array) -> "WeightLearner":
        """Replace the prior of the program's voters by these weights, scaled to sum to 1."""
        return replace(
            self, prior=spread(weights / weights.sum(), self.voter_indices, len(self.prior))
        )

    def keep_prior(self, reason: str = "alpha is infinite") -> LearnedWeights:
        if self.prior.max() > self.cap + TIE:
            raise ValueError(
                f"The weights would be the prior, as {reason}, but the prior's largest weight,"
                f" {self.prior.max():g}, is above max_weight={self.cap:g}."
            )
        return LearnedWeights(self.prior.copy(), 2.0, np.inf, "prior", np.nan, np.nan)

    def choose(self, moments: dict[str, Moments], n_outputs: int, count: int) -> Array:
        """Choose `count` of the program's voters, by the first margin that can be positive.

        `moments` has the moments of each margin, by its name.
        """
        steps = self._steps(n_outputs)
        solvable = [step for step in steps if self._solvable(moments, *step)]
        margin, omega = solvable[0] if solvable else steps[-1]
        return choose_voters(moments[margin], omega, min(count, len(moments[margin].mean)))

    def learn(self, source: LabelledTable, moments: dict[str, Moments]) -> LearnedWeights:
        """Solve the program, from the votes and the moments of its voters."""
        if self.keeps_prior:
            return self.keep_prior()
        step = self._first_solvable(moments, self._steps(source.n_outputs))
        if step is None:
            return self.keep_prior("no allowed weights have a positive mean margin")
        margin, omega = step
        prior = self.prior[self.voter_indices]
        solution = solve_linear(moments[margin], omega, prior, self.alpha, self.cap, self.solver)
        if self.margin == "strength":
            solution = solve_strength(source.in_memory(), solution, prior, self.cap, self.solver)
            margin = "strength"
            omega = 2
        return self._result(solution, margin, omega)

    def learn_some(
        self, source: LabelledTable, moments: dict[str, Moments], places: Array
    ) -> LearnedWeights:
        """Solve for the program's voters at these places. The others keep their prior."""
        if len(places) == len(self.voter_indices):
            return self.learn(source, moments)
        solved = self.voter_indices[places]
        mass = self.prior[solved].sum()
        cap = float(np.clip(self.cap / mass, 1 / len(solved), 1))
        learner = replace(self.subset(solved), cap=cap)
        result = learner.learn(source.select(places), moments)
        weights = self.prior.copy()
        weights[solved] = mass * result.weights
        return replace(result, weights=weights)

    def _steps(self, n_outputs: int) -> list[Step]:
        """List the linear margin asked for, and then the fallbacks, in the order to try them."""
        if self.margin == "strength":
            # The mean strength is positive exactly when the mean ω-margin at ω = Q is.
            return [("omega", n_outputs)]
        last = "omega" if self.margin == "omega" else "labelwise"
        natural = n_outputs if last == "omega" else 2
        omega = self.omega or natural
        steps = [(self.margin, omega), (last, omega), (last, max(omega, natural))]
        return list(dict.fromkeys(steps))

    def _solvable(self, moments: dict[str, Moments], margin: str, omega: float) -> bool:
        mean = moments[margin].mean
        return bool(mean @ best_allowed(mean, self.cap) - 1 / omega > TIE)

    def _first_solvable(self, moments: dict[str, Moments], steps: list[Step]) -> Step | None:
        """Find the first step that allowed weights make positive; warn if it is not the first.

        This is decided before solving, since without such weights a solver returns noise.
        """
        found = None
        reasons = []
        for margin, omega in steps:
            if self._solvable(moments, margin, omega):
                found = margin, omega
                break
            best = moments[margin].mean.max()
            reason = _shortfall(margin, omega, best)
            if best - 1 / omega > TIE:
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
        weights = spread(np.minimum(w / w.sum(), self.cap), self.voter_indices, len(self.prior))
        return LearnedWeights(weights, float(omega), alpha, margin, float(objective), residual)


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
