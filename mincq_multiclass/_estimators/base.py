"""`fit`, which the two classifiers share."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from .._certify.guard import checks as guard
from .._docstrings import documented
from .._frames import in_order_of, warn_if_misaligned
from .._learning.calibration import CALIBRATIONS
from .._learning.learner import WeightLearner
from .._learning.rule_learner import Learned, RuleLearner
from .._stored.containers import Predictions
from .._stored.votes import StoredPool
from .._validation import (
    check_choice,
    check_distribution,
    check_sample_weight,
    check_weights,
    is_integer,
)
from .._voters.folds import check_cv
from .._voters.pool import Pool, VoterPool
from .._voters.rows import as_rows, check_same_rows, describe_columns
from .._voters.training import Trainer
from .._voters.voter import (
    Voter,
    check_model,
    check_names,
    is_precomputed,
    list_voters,
    named_pairs,
)
from .._warnings import warn
from .composition import RESERVED_NAMES, Routed
from .fitted import FittedVote

Self = TypeVar("Self", bound="BaseMinCq")


class BaseMinCq(FittedVote):
    _margins: ClassVar[tuple[str, ...]]

    @documented
    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Train the unfitted voters, and learn the weights. A fit that fails changes nothing.

        Fitted voters, and the models behind stored predictions, must not have been trained on
        these rows.

        Parameters
        ----------
        {X}
        {y}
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
        # Check.
        warn_if_misaligned(X, y=y, sample_weight=sample_weight, groups=groups)
        X = Predictions(as_rows(X)) if is_precomputed(self.estimators) else as_rows(X)
        weight_learner = self._check_params(X)
        pool = self._pool(X, y, self._route(sample_weight, groups, fit_params))
        whole_pool = weight_learner
        weight_learner = _without_silent_voters(weight_learner, pool)
        learner = RuleLearner(
            weight_learner, self.max_voters, self.calibration, **self._decision_settings(pool)
        )
        # Vote out of fold.
        votes = None
        if learner.needs_rows:
            votes = pool.held_out_votes(weight_learner.voters, keep_votes=learner.needs_votes)
        # Learn.
        learned = learner.learn(votes) if votes else learner.without_votes(pool.why_no_votes)
        # Refit.
        voters = pool.refit(learned.kept)
        # Store.
        state = self._fitted_state(pool, voters, weight_learner, learned)
        state["_pool_size"] = len(whole_pool.voters)
        state["_n_chosen"] = min(len(whole_pool.voters), self.max_voters or len(voters))
        state["_prior"] = (whole_pool.prior * ~pool.silent)[learned.kept]
        state["voter_results_"] = _with_silent_voters(state["voter_results_"], pool, whole_pool)
        state |= describe_columns(X.X if isinstance(X, Predictions) else X)
        state |= guard.record(pool, weight_learner.voters, learned, state.get("feature_names_in_"))
        if names := pool.adapter.label_names or pool.adapter.vote_label_names:
            state["label_names_in_"] = np.fromiter(names, object)
        for stale in "n_features_in_", "feature_names_in_", "label_names_in_":
            self.__dict__.pop(stale, None)
        self.__dict__.update(state)
        return self

    def _check_params(self, X: Any) -> WeightLearner:
        stored = isinstance(X, Predictions)
        kept = [True] * len(X.names) if stored else check_names(self.estimators, RESERVED_NAMES)
        check_choice("voting", self.voting, ("hard", "soft"))
        check_choice("calibration", self.calibration, CALIBRATIONS)
        check_cv(self.cv)
        if (most := self.max_voters) is not None and not (is_integer(most) and most > 0):
            raise ValueError(f"max_voters must be None or a positive integer; got {most!r}.")
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise ValueError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        for name in "flatten_transform", "verbose":
            if not isinstance(getattr(self, name), Integral | np.bool_):
                raise ValueError(f"{name} must be True or False; got {getattr(self, name)!r}.")
        prior = None
        if self.weights is not None:
            unit = "voter" if stored else "item of estimators"
            names = X.names if stored else [name for name, _ in named_pairs(self.estimators)]
            given = in_order_of(self.weights, names, "weights")
            prior = check_weights(given, len(kept), "weights", unit)[kept]
        return WeightLearner.checked(
            margin=check_choice("margin", self.margin, self._margins),
            omega=self.omega,
            alpha=self.alpha,
            prior=check_distribution(prior, sum(kept), "weights"),
            max_weight=self.max_weight,
            solver=self.solver,
        )

    def _pool(self, X: Any, y: Any, routed: Routed) -> Pool:
        voters = list_voters(self.estimators, self.cv)
        for voter in voters:
            check_model(voter)
        adapter, target = self._adapter_type.for_target(y, self.voting == "soft")
        if isinstance(X, Predictions):
            weight = check_sample_weight(routed.sample_weight, len(target))
            return StoredPool(X, adapter, target, weight)
        check_same_rows(X, target)
        weight = check_sample_weight(routed.sample_weight, len(target))
        adapter, voters = adapter.with_voters(voters, X, target)
        running = self.memory, self.n_jobs, self.verbose
        trainer = Trainer(adapter, X, adapter.encode(target), routed.voters, *running)
        return VoterPool(voters, trainer, weight, self.cv, (target, routed.splitter))

    def _decision_settings(self, pool: Pool) -> dict[str, Any]:
        """Check the parameters that only this classifier has, for `RuleLearner`."""
        raise NotImplementedError

    def _fitted_state(
        self, pool: Pool, voters: list[Voter], learner: WeightLearner, learned: Learned
    ) -> dict[str, Any]:
        models = {voter.name: voter.model for voter in voters}
        result = learned.weights
        rule = learned.rule
        names = [name for name, _ in named_pairs(self.estimators)] or [v.name for v in pool.voters]
        return {
            "classes_": pool.adapter.classes,
            "estimators_": list(models.values()),
            "named_estimators_": Bunch(**{name: models.get(name, "drop") for name in names}),
            "weights_": result.weights,
            "named_weights_": Bunch(**dict(zip(models, result.weights.tolist(), strict=True))),
            "voter_results_": _voter_results(pool, learner, learned),
            "omega_": result.omega,
            "alpha_": result.alpha,
            "margin_": result.margin,
            "objective_": result.objective,
            "_soft": pool.adapter.soft,
            "_label_names": pool.adapter.label_names,
            "_voter_labels": [voter.labels for voter in voters],
            "_layout": pool.layout and vars(pool.layout),
            "_calibration": rule.calibration and rule.calibration._asdict(),
            "_class_weights": rule.class_weights,
            "_min_labels": rule.min_labels,
            "_prior": learner.prior[learned.kept],
            "_pool_size": len(learner.voters),
            "_n_chosen": min(len(learner.voters), len(voters)),
            "_trained_a_voter": not all(voter.frozen for voter in pool.voters),
        }


def _voter_results(pool: Pool, learner: WeightLearner, learned: Learned) -> dict[str, Any]:
    names = np.array([pool.voters[j].name for j in learner.voters], dtype=object)
    weights = np.bincount(learned.kept, learned.weights.weights, len(pool.voters))[learner.voters]
    risks, correlation = np.full((2, len(names)), np.nan)
    closest = np.full(len(names), -1)
    if summary := learned.summary:
        usual = "labelwise" if pool.adapter.multilabel else "omega"
        moments = summary.moments.get(learned.weights.margin, summary.moments[usual])
        risks = summary.risks
        (closest, correlation) = moments.closest(np.flatnonzero(weights))
    return {
        "name": names,
        "weight": weights,
        "risk": risks,
        "closest": np.where(closest < 0, None, names[closest]),
        "correlation": correlation,
    }


def _without_silent_voters(learner: WeightLearner, pool: Pool) -> WeightLearner:
    names = [pool.voters[j].name for j in learner.voters if pool.silent[j]]
    if not names:
        return learner
    if len(names) == len(learner.voters):
        raise ValueError(f"Voter {names[0]!r} has no valid answer: all votes are missing.")
    warn(f"The voters {names[:10]} have no vote on any of these rows, and get weight 0.")
    learner.check_cap(len(learner.voters) - len(names))
    prior = np.where(pool.silent, 0, learner.prior)
    return replace(learner, prior=prior / prior.sum())


def _with_silent_voters(results: dict[str, Any], pool: Pool, learner: WeightLearner) -> Any:
    silent = pool.silent[learner.voters]
    table = {"name": np.array([pool.voters[j].name for j in learner.voters], dtype=object)}
    for column, blank in ("weight", 0.0), ("risk", 1.0), ("closest", None), ("correlation", np.nan):
        table[column] = np.full(len(silent), blank)
        table[column][~silent] = results[column]
    return table
