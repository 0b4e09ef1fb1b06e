"""A classifier that asks only as many of a vote's voters as each row needs."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._cascade.asking import Ask, batches, make_asker
from .._cascade.learning import learn_cascade
from .._cascade.plans import flatten, restore
from .._certify.certificates import Certificate
from .._certify.guard.checks import check_rows, guarded_map
from .._docstrings import documented
from .._io.numbers import check_weights
from .._io.parameters import as_mapping
from .._io.rows import as_rows
from .._messages import listed
from .._typing import Array
from .._validation import check_probability, is_number
from .._vote import Vote
from .._voters.reader import StoredReader
from .._voters.voter import final_input, final_step
from .fitted import vote_of
from .wrapper import FittedWrapper, accuracy, snapshot


@documented
class CascadeClassifier(FittedWrapper):
    """A fitted vote that asks its voters in turn, and stops on a row once that row is settled.

    With probability 1 − `delta`, `predict` differs from the vote's own on at most
    `max_disagreement` of future rows. The error rate can rise by as much. There is no
    `predict_proba`, since a row that leaves early has none.

    Parameters
    ----------
    estimator : classifier
        A fitted `MinCqMulticlassClassifier`, or a pipeline that ends in one. It is never trained
        or changed, and clones share it. `fit` keeps a copy, with its voters.
    costs : dict or array-like of shape (n_voters,), default=None
        What each voter costs for a row, by name or in the order of the vote's `estimators_`. None
        is the time measured in `fit`, or equal costs for stored predictions.
    max_disagreement : float, default=0.005
        The share of rows that may get another class than the full vote gives. 0 asks for the
        same class on every row, which needs a vote that decides as its plain weighted vote does.
    {delta}
    {assume_fresh}

    Attributes
    ----------
    order_ : list of str
        The names of the voters that the vote calls, in the order in which they are asked.
    costs_ : dict
        Their costs, by name. Pass it as `costs` for a fit that can be repeated.
    cost_share_ : float
        The mean cost of a row, as a share of the cost of asking all those voters.
    certificate_ : Certificate
        The promise, with `loss="disagreement"`.
    classes_ : ndarray of shape (n_classes,)
        The vote's classes.
    {columns}

    Examples
    --------
    >>> from mincq_multiclass import CascadeClassifier, MinCqMulticlassClassifier
    >>> answers = {"a": [0, 1, 1, 0], "b": [0, 1, 1, 0], "c": [1, 1, 0, 0]}
    >>> vote = MinCqMulticlassClassifier("precomputed", alpha=float("inf"))
    >>> vote = vote.fit(answers, [0, 1, 0, 1])
    >>> cascade = CascadeClassifier(vote, costs=[1, 1, 8], max_disagreement=0).fit(answers)
    >>> cascade.order_, cascade.cost_share_
    (['a', 'b', 'c'], 0.2)
    """

    _plan: dict[str, Any]

    def __init__(
        self,
        estimator: Any,
        *,
        costs: Mapping[str, float] | ArrayLike | None = None,
        max_disagreement: float = 0.005,
        delta: float = 0.05,
        assume_fresh: bool = False,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.max_disagreement = max_disagreement
        self.delta = delta
        self.assume_fresh = assume_fresh

    @documented
    def fit(self, X: Any, y: ArrayLike | None = None) -> "CascadeClassifier":
        """Learn when to stop, from independent rows that the vote has not seen.

        Every voter is asked about these rows. Rows that the vote seems to have seen are refused,
        as in `certify`, unless `max_disagreement` is 0.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,), default=None
            No labels are needed. If they are given, they only help to recognise seen rows.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        delta = check_probability(self.delta, "delta is the probability that the promise fails")
        self._check_vote()
        X = as_rows(X)
        model = snapshot(self.estimator)
        vote = _vote_in(model)
        costs = self._checked_costs(vote)
        inputs = final_input(model, X)
        doubt = _guard(vote, inputs, y, self.assume_fresh) if self.max_disagreement > 0 else None
        ask = make_asker(vote, inputs, None, prepare=lambda rows: rows)
        learned = learn_cascade(vote, ask, costs, self.max_disagreement, delta)
        certificate = Certificate(0.0, 0.0, "exact", delta, learned.n_checked, "disagreement")
        if learned.disagreement is not None:
            certificate = replace(
                certificate,
                risk_bound=float(self.max_disagreement),
                empirical_risk=float(learned.disagreement),
                method="holdout",
            )
        state = {
            "order_": [vote.names[j] for j in learned.plan.order.tolist()],
            "costs_": dict(zip(vote.names, learned.costs.tolist(), strict=True)),
            "cost_share_": float(learned.cost_share),
            "certificate_": replace(certificate, doubt=doubt),
            "classes_": vote.classes,
            "_model": model,
            "_plan": flatten(learned.plan),
        }
        self._store(X, state)
        return self

    @documented
    def predict(self, X: Any, *, ask: Ask | None = None) -> Array:
        """Return a class for each row. Each voter is asked once, about the rows still open.

        A batch whose votes could pass 64 MB is cut, and each voter is asked once for each part.

        Parameters
        ----------
        {X}
        {ask}

        Returns
        -------
        y : ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        decisions = self._decisions(X, ask)
        return self.classes_[decisions]

    @documented
    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        ask: Ask | None = None,
    ) -> float:
        """Return the accuracy of `predict`.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,)
            Class labels.
        {sample_weight}
        {ask}

        Returns
        -------
        score : float
            The accuracy.
        """
        self._check_fitted()
        X = as_rows(X)
        targets = _vote_in(self._model).targets(X, y, sample_weight)
        return accuracy(self._decisions(X, ask), targets)

    def _decisions(self, X: Any, ask: Ask | None) -> Array:
        self._check_fitted()
        vote = _vote_in(self._model)
        X = as_rows(X)
        asker = make_asker(vote, X, ask, prepare=partial(final_input, self._model))
        plan = restore(self._plan)
        parts = [plan.run(vote, asker, rows) for rows in batches(vote, np.arange(asker.n_rows))]
        decisions = np.concatenate([part.decisions for part in parts])
        if ask is None and isinstance(vote.reader, StoredReader):
            _hear_newcomers(vote, final_input(self._model, X), decisions)
        return decisions

    def _check_vote(self) -> None:
        vote = _vote_in(self.estimator)
        allowed = self.max_disagreement
        if not (is_number(allowed) and 0 <= allowed < 1):
            raise ValueError(
                f"max_disagreement must be a share of rows in [0, 1); got {allowed!r}."
            )
        if allowed == 0 and vote.rule.overruling_setting:
            raise ValueError(
                f"max_disagreement=0 needs the plain weighted vote, but with"
                f" {vote.rule.overruling_setting} this one decides otherwise. Allow a small"
                " disagreement, such as 0.005; or fit the plain vote, with calibration=None."
            )

    def _checked_costs(self, vote: Vote) -> Array | None:
        """Return the costs of the voters that are called, or None if none were given."""
        if self.costs is None:
            return None
        whole = final_step(self.estimator)
        if (mapping := as_mapping(self.costs)) is not None:
            by_name = {str(name): cost for name, cost in mapping.items()}
            pool = [*vote.reader.pool_names, *whole.voter_results_["name"].tolist()]
            unknown = [name for name in by_name if name not in [*pool, *whole.named_estimators_]]
            by_name = _with_late_voters(by_name, vote)
            missing = [name for name in vote.names if name not in by_name]
            if missing or unknown:
                raise ValueError(
                    f"costs must name every voter that the vote calls, and only voters."
                    f" Missing: {listed(missing)}. Unknown: {listed(unknown)}."
                )
        else:
            names = list(whole.named_weights_)
            given = check_weights(
                np.asarray(self.costs), len(names), "costs", "item of estimators_"
            )
            by_name = dict(zip(names, given, strict=True))
        return check_weights(
            [by_name[name] for name in vote.names], len(vote.names), "costs", "voter"
        )


def _vote_in(estimator: Any) -> Vote:
    vote = vote_of(estimator)
    if vote is None or vote.adapter.multilabel:
        raise TypeError(
            "CascadeClassifier takes a fitted MinCqMulticlassClassifier, or a pipeline that ends in"
            f" one; got {type(final_step(estimator)).__name__}."
        )
    return vote


def _with_late_voters(costs: dict[str, Any], vote: Vote) -> dict[str, Any]:
    """Give the largest cost to a voter with no cost that had no vote in the vote's `fit`."""
    late = [vote.names[j] for j in np.flatnonzero(vote.prior == 0)] if costs else []
    return dict.fromkeys(late, max(costs.values(), default=0)) | costs


def _hear_newcomers(vote: Vote, X: Any, decisions: Array) -> None:
    """Give the full vote's decision, in place, to the rows with a voter that no stage knows."""
    whole = vote.admitting(X)
    if whole is vote:
        return
    table = whole.read(X)
    is_new = (whole.called >= len(vote.voters)).astype(float)
    rows = np.flatnonzero(table.gather(lambda part: part.votes().cast_weight(is_new)[:, 0]))
    if len(rows):
        decisions[rows] = table.take(rows).gather(whole.rule.decisions, whole.rule.width(table))


def _guard(vote: Vote, X: Any, y: ArrayLike | None, assume_fresh: bool) -> str | None:
    """Refuse rows that look seen, or return the doubt that `assume_fresh` has overruled."""
    if y is None or vote.targets(X, y).is_labelled is not None:
        return check_rows(vote, vote.read(X), None, assume_fresh)
    _, doubt = guarded_map(vote, vote.read_labelled(X, y), _nothing, assume_fresh)
    return doubt


def _nothing(*chunks: object) -> None:
    """Do nothing with the votes, which the guard alone reads."""
