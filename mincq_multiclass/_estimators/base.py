"""`fit`, which the two classifiers share."""

from numbers import Integral
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._calibration.calibration import CALIBRATIONS
from .._certify.guard.record import record_rows, refuse_training_rows, warn_of_flawless_voters
from .._chunks import spread
from .._decision.rule_learner import DecisionSettings, Learned, RuleLearner
from .._docstrings import documented
from .._io.classes import ClassCoding, check_learnable
from .._io.labels import Coding
from .._io.long import LongTable
from .._io.names import as_bunch
from .._io.numbers import check_distribution, check_weights
from .._io.parameters import in_voter_order
from .._io.rows import as_rows, check_same_ids, describe_columns, ids_of, is_empty
from .._io.stored_fit import read_stored_in_fit
from .._io.targets import targets_by_position
from .._typing import Array
from .._validation import check_choice, is_integer
from .._vote import History
from .._voters.adapter import MinusOneIsNoClass
from .._voters.folds import Splitting, check_cv, is_share
from .._voters.pool import HeldOut, LivePool, NoVotes, Pool
from .._voters.stored_pool import StoredPool
from .._voters.training import Trainer
from .._voters.voter import (
    Voter,
    check_column_order,
    check_model,
    check_names,
    has_unfitted,
    is_precomputed,
    list_voters,
    named_pairs,
)
from .._weights.learner import WeightLearner, check_pool_size
from .composition import Routed
from .fitted import FittedVote
from .left_out_classes import sparing_left_out_classes
from .record import FitRecord
from .voter_results import voter_results

Self = TypeVar("Self", bound="BaseMinCq")


class BaseMinCq(FittedVote):
    _margins: ClassVar[tuple[str, ...]]

    @documented
    def fit(
        self: Self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Train the unfitted voters, and learn the weights. A fit that fails changes nothing.

        Fitted voters, and the models behind stored predictions, must not have been trained on
        these rows. Where the leaves of a fitted tree or forest prove that it was, they are refused.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,) or (n_rows, n_labels), default=None
            Class labels. Multi-label: an indicator matrix of 0 and 1, booleans, or -1 and 1. For
            stored votes, a missing cell has no label, and None means that no row has one; a
            shorter Series, frame or dict is joined to the rows by id.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row, in learning the vote and in training the voters. A voter that
            takes none is trained without, with a warning.
        groups : array-like of shape (n_rows,), default=None
            The group of each row, for `cv`. The default folds keep each group whole.
        **fit_params : dict
            Metadata for the voters and the splitter. It needs metadata routing to be on.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        self._check_params()
        X = as_rows(X)
        routed = self._route(sample_weight, groups, fit_params)
        if is_precomputed(self.estimators):
            check_same_ids(ids_of(X), groups=groups)
            return self._fit(X, self._stored_pool(X, None if is_empty(y) else y, routed))

        if isinstance(X, LongTable):
            raise ValueError("A LongTable holds stored votes. Set estimators='precomputed'.")
        voters = self._live_voters()
        coding = self._coding_of(y, voters)
        try:
            return self._fit(X, self._live_pool(voters, coding, X, y, routed))
        except MinusOneIsNoClass:  # only a semi-supervised voter, once trained, can show this
            assert isinstance(coding, ClassCoding)
        return self._fit(X, self._live_pool(voters, coding.without_minus_one(), X, y, routed))

    def _fit(self: Self, X: Any, pool: Pool) -> Self:
        """Run the steps of `fit`, on a pool that has read X and y."""
        # 1. Check.
        weight_learner = self._weight_learner(pool)
        with_prior = weight_learner.voter_indices
        with_votes = pool.voting(with_prior)
        learner = self._rule_learner(weight_learner, pool).without_all_but(with_votes)

        # 2. Vote out of fold.
        held_out: HeldOut | NoVotes = NoVotes(None)
        if learner.needs_rows or not pool.targets.has_label().all():
            held_out = pool.held_out_votes(learner)
        if isinstance(held_out, HeldOut):
            entrants = held_out.voter_indices
            if isinstance(pool, LivePool) and (len(entrants) > 1 or learner.needs_votes):
                entered = [pool.voters[j] for j in entrants]
                refuse_training_rows(entered, pool.rows(entrants), pool.weight)
            learner, held_out = sparing_left_out_classes(learner, pool, held_out)

        # 3. Learn.
        if isinstance(held_out, HeldOut):
            learned = learner.without_all_but(held_out.voter_indices).learn(held_out.labelled_votes)
            learned = learned.with_late_voters(np.setdiff1d(with_prior, learner.voter_indices))
        else:
            learned = learner.without_votes(held_out.reason)

        # 4. Refit.
        voters = pool.refit(learned.kept)

        # 5. Store.
        state = describe_columns(X)
        state |= self._public_state(pool, voters, learned)
        weighs_classes = learner.settings.class_weights is not None
        state["voter_results_"] = voter_results(pool, with_prior, held_out, learned, weighs_classes)
        coverage = spread(state["voter_results_"]["coverage"], with_prior, len(pool.voters))
        self._check_learned(pool, learned, coverage)
        feature_names = state.get("feature_names_in_")
        n_voted = held_out.n_distinct_rows if isinstance(held_out, HeldOut) else len(pool.y)
        history = _history(
            pool, learned, len(with_prior), learner.max_voters, n_voted, feature_names
        )
        prior = learned.prior
        if not learned.prior_from_votes:
            # A certificate also pays for the voters that were left out.
            prior = weight_learner.prior[learned.kept] * learned.is_entrant
        state["_record"] = _fit_record(pool, voters, learned, learner.settings, prior, history)
        for stale in "n_features_in_", "feature_names_in_", "label_names_in_":
            self.__dict__.pop(stale, None)
        self.__dict__.update(state)
        return self

    def _check_params(self) -> None:
        check_choice("voting", self.voting, ("hard", "soft"))
        check_choice("calibration", self.calibration, CALIBRATIONS)
        check_choice("margin", self.margin, self._margins)
        check_cv(self.cv)
        budget = self.max_voters
        if budget is not None and not (is_integer(budget) and budget > 0):
            raise ValueError(f"max_voters must be None or a positive integer; got {budget!r}.")
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise ValueError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        for name in "flatten_transform", "race", "verbose":
            if not isinstance(getattr(self, name), Integral | np.bool_):
                raise ValueError(f"{name} must be True or False; got {getattr(self, name)!r}.")
        if self.race and is_share(self.cv):
            raise ValueError(
                f"race=True needs several folds, but cv={self.cv!s} trains each voter once."
                " Leave out one of the two; max_voters works without a race."
            )
        if self.race and budget is None:
            raise ValueError("race=True needs max_voters, the number of voters to race down to.")

    def _weight_learner(self, pool: Pool) -> WeightLearner:
        if isinstance(pool, StoredPool):
            names = pool.layout.names
            is_kept = [True] * len(names)
            unit = "voter"
        else:
            is_kept = check_names(self.estimators, self.get_params(deep=False))
            names = [name for name, _ in named_pairs(self.estimators)]
            unit = "item of estimators"
        prior = None
        if self.weights is not None:
            given = in_voter_order(self.weights, names, "weights")
            prior = check_weights(given, len(names), "weights", unit)[is_kept]
        return WeightLearner.checked(
            margin=self.margin,
            omega=self.omega,
            alpha=self.alpha,
            prior=check_distribution(prior, sum(is_kept), "weights"),
            max_weight=self.max_weight,
            solver=self.solver,
        )

    def _rule_learner(self, weight_learner: WeightLearner, pool: Pool) -> RuleLearner:
        budget = self.max_voters
        # In a race, even a budget that all could meet must drop those that have failed.
        races = self.race and has_unfitted(pool.voters)
        if budget is not None and budget >= len(weight_learner.voter_indices) and not races:
            budget = None
        settings = self._decision_settings(pool)
        learner = RuleLearner(
            weight_learner, budget, self._calibration(pool), settings, self.weights is not None
        )
        if len(pool.targets.counted_rows()) == 0:
            _refuse_what_needs_labels(learner, self.max_voters)
        if learner.calibration or has_unfitted(pool.voters):
            check_learnable(pool.targets)
        if learner.needs_rows and not (isinstance(pool, StoredPool) and pool.votes.layout.long):
            check_pool_size(len(learner.voter_indices))
        if self.margin == "joint" and pool.targets.has_gaps_within_rows():
            raise ValueError(
                "margin='joint' judges all the labels of a row together, but some rows of y have"
                " only some of theirs. Use margin='labelwise', or leave those rows unlabelled."
            )
        return learner

    def _calibration(self, pool: Pool) -> str | None:
        if self.calibration != "auto":
            return self.calibration
        if getattr(self, "decision", None) is not None:
            return "classwise"
        if not isinstance(pool, StoredPool) or self.alpha == np.inf:
            return None
        return "classwise" if pool.has_hard_votes else None

    def _stored_pool(self, X: Any, y: Any, routed: Routed) -> Pool:
        learns_from_all = self.weights is None and self.alpha != np.inf
        if learns_from_all and isinstance(X, np.ndarray) and X.ndim > 1:
            check_pool_size(X.shape[1])  # before reading them all, as X may be transposed
        table, targets = read_stored_in_fit(X, y, routed.sample_weight, self._coding_of(y, []))
        adapter = self._adapter_type(table.coding, soft=self.voting == "soft" or table.is_soft)
        return StoredPool(table, targets, adapter)

    def _live_voters(self) -> list[Voter]:
        check_names(self.estimators, self.get_params(deep=False))
        voters = list_voters(self.estimators, self.cv)
        for voter in voters:
            check_model(voter)
        return voters

    def _live_pool(
        self, voters: list[Voter], coding: Coding, X: Any, y: Any, routed: Routed
    ) -> Pool:
        targets = targets_by_position(coding, X, y, routed.sample_weight)
        for voter in voters:
            check_column_order(voter, X)
        adapter = self._adapter_type(coding, soft=self.voting == "soft")
        adapter, voters = adapter.with_voters(voters, X, targets)
        if len(adapter.classes) > len(coding.classes):
            targets = targets_by_position(adapter.coding, X, y, routed.sample_weight)

        trainer = Trainer(
            adapter, X, targets, routed.voters, self.memory, self.n_jobs, self.verbose
        )
        splitting = Splitting(self.cv, adapter.training_labels(trainer.training_y), routed.splitter)
        weight = targets.weight
        if targets.is_labelled is not None:
            # A row with no label trains the voters, and teaches the vote nothing.
            weight = targets.row_weights() * targets.is_labelled
        pool = LivePool(voters, trainer, weight, splitting, self.race)
        called = [voters[j] for j in self._weight_learner(pool).voter_indices]
        adapter.check_pairings(called, X, targets)
        return pool

    def _coding_of(self, y: Any, voters: list[Voter]) -> Coding:
        """Find the classes or labels of y, for these live voters."""
        raise NotImplementedError

    def _decision_settings(self, pool: Pool) -> DecisionSettings:
        """Check the parameters that only this classifier has."""
        raise NotImplementedError

    def _check_learned(self, pool: Pool, learned: Learned, coverage: Array) -> None:
        """Warn of what only this classifier can get wrong. `coverage` is for the whole pool."""

    def _public_state(self, pool: Pool, voters: list[Voter], learned: Learned) -> dict[str, object]:
        models = {voter.name: voter.model for voter in voters}
        solution = learned.solution
        names = [name for name, _ in named_pairs(self.estimators)]
        names = names or [voter.name for voter in pool.voters]
        return {
            "classes_": pool.adapter.classes,
            "estimators_": list(models.values()),
            "named_estimators_": as_bunch({name: models.get(name, "drop") for name in names}),
            "weights_": solution.weights,
            "named_weights_": as_bunch(dict(zip(models, solution.weights.tolist(), strict=True))),
            "calibration_": learned.rule.calibration_name,
            "omega_": solution.omega,
            "alpha_": solution.alpha,
            "margin_": solution.margin,
            "objective_": solution.objective,
        }


def _refuse_what_needs_labels(learner: RuleLearner, max_voters: int | None) -> None:
    settings = learner.settings
    given = {
        "decision": settings.decision,
        "class_weight": settings.class_weights,
        "a tuned threshold": settings.f1,
        "max_voters": max_voters,
    }
    for name, value in given.items():
        if value is not None:
            raise ValueError(
                f"{name} needs labels, and no row of y has one. Label some, or leave it out."
            )


def _history(
    pool: Pool,
    learned: Learned,
    pool_size: int,
    max_voters: int | None,
    n_voted: int,
    feature_names: Array | None,
) -> History:
    errors = None
    if summary := learned.summary:
        warn_of_flawless_voters([pool.voters[j] for j in learned.summarised], summary, n_voted)
        least_errors = np.minimum(summary.row_errors, summary.weighted_row_errors)
        # A voter that answers more often later has not seen the rows, so a gap is no error here.
        wrong_votes = np.maximum(least_errors - (1 - summary.coverage), 0)
        errors = spread(wrong_votes, learned.summarised, len(pool.voters), np.nan)[learned.kept]
    has_label = pool.targets.has_label()
    labelled = slice(None) if has_label.all() else np.flatnonzero(has_label)  # a slice copies no y
    rows = pool.rows(learned.kept[learned.called]).take(labelled)
    kept = [pool.voters[j] for j in learned.kept]
    return History(
        pool_size=pool_size,
        n_chosen=min(pool_size, max_voters or pool_size),
        trained_a_voter=has_unfitted(pool.voters),
        fingerprint=None,
        seen=record_rows(rows, pool.y[labelled], feature_names, kept, errors, n_voted),
        classes_from_y=rows.has_open_classes,
        prior_from_votes=learned.prior_from_votes,
    )


def _fit_record(
    pool: Pool,
    voters: list[Voter],
    learned: Learned,
    settings: DecisionSettings,
    prior: Array,
    history: History,
) -> FitRecord:
    return FitRecord(
        soft=pool.adapter.soft,
        coding=pool.adapter.coding,
        voter_labels=[voter.labels for voter in voters],
        layout=pool.layout if isinstance(pool, StoredPool) else None,
        calibration=learned.rule.calibration,
        class_weights=learned.rule.class_weights,
        min_labels=learned.rule.min_labels,
        metric=settings.decision if isinstance(settings.decision, str) else None,
        prior=prior,
        history=history,
    )
