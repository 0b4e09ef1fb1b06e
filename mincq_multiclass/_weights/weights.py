"""Learning the weights of a vote from an array of its voters' predictions."""

from numpy.typing import ArrayLike

from .._docstrings import documented
from .._io.arrays import checked_votes
from .._io.frames import column_names
from .._io.numbers import check_distribution
from .._io.parameters import in_voter_order
from .._table.problems import MULTILABEL
from .._validation import check_choice
from .learner import (
    MULTICLASS_MARGINS,
    MULTILABEL_MARGINS,
    LearnedWeights,
    WeightLearner,
    check_pool_size,
)
from .moments import summarise

__all__ = ["LearnedWeights", "learn_weights"]


@documented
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
    {votes}
    {y_codes}
    omega : float or "auto", default="auto"
        The truth should get more than 1/`omega` of the vote. It is at least 1, and "auto" is
        the number of classes; multi-label, 2.
    margin : {"omega", "strength", "labelwise", "joint"}, default=None
        The margin of the program; the two classifiers describe them. None is "omega" for class
        codes, and "labelwise" for an indicator matrix.
    {alpha}
    prior : array-like of shape (n_voters,), default=None
        The weights that `alpha` pulls toward, which the classifiers call `weights`. None is
        equal weights. A voter with prior 0 gets weight 0.
    {max_weight}
    {solver}
    {sample_weight}
    {n_classes}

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
    source = checked_votes(votes, y, sample_weight, n_classes)
    prior = in_voter_order(prior, column_names(votes), "prior")
    margins = MULTILABEL_MARGINS if source.problem is MULTILABEL else MULTICLASS_MARGINS
    learner = WeightLearner.checked(
        margin=check_choice("margin", margins[0] if margin is None else margin, margins),
        omega=omega,
        alpha=alpha,
        prior=check_distribution(prior, source.n_voters, "prior"),
        max_weight=max_weight,
        solver=solver,
    )
    if not learner.keeps_prior:
        check_pool_size(len(learner.voter_indices))
    if learner.keeps_prior or len(learner.voter_indices) < source.n_voters:
        source.table.check()  # also the votes that the program does not read
    if learner.keeps_prior:
        return learner.keep_prior()
    source = source.select(learner.voter_indices)
    summary = summarise(source, joint=learner.margin == "joint", with_errors=False)
    return learner.learn(source, summary.moments)
