"""The guard of a fitted vote: it gathers the signs that the vote's voters and record can give."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from ..._io.rows import take
from ..._messages import listed
from ..._table.labelled import LabelledTable
from ..._table.table import T, VoteTable
from ..._typing import Array
from ..._vote import SeenRows, Vote
from ..._voters.ensembles import BAG_ROWS, EnsembleMember
from ..._voters.voter import Voter, final_input, final_step, is_precomputed
from . import signs
from .digests import fingerprint, hash_ids, hash_labels
from .doubts import FITS_ROWS, Doubt, find_doubt, refuse_unless_vouched
from .leaves import sign_from_leaves
from .record import RowHashes, hashed_rows, label_digest, row_hashes

# A function of the votes that were read, and of those among them that `predict` calls.
Examine = Callable[[LabelledTable, LabelledTable], T]


class _Errors(NamedTuple):
    """How the called voters did on one chunk."""

    counts: Array  # (voters,)
    first_rows: Array  # (rows, voters): whether each erred, on at most `BAG_ROWS` rows


def guarded_map(
    vote: Vote,
    source: LabelledTable,
    examine: Examine[T],
    assume_fresh: bool,
    needs_fresh_rows: bool = True,
    advice: str = "",
) -> tuple[list[T], str | None]:
    """Examine each chunk of all the vote's voters, and refuse rows that look seen.

    Return the results, and the doubt that `assume_fresh` has overruled, if any.
    """
    called = vote.pruned()
    rows = source.table.select(vote.called)
    doubt = check_rows(called, rows, source.y, assume_fresh, needs_fresh_rows, advice)
    # Only the methods for the rows of `fit` need a share for every voter and class.
    per_voter = 2 if needs_fresh_rows else 2 * source.n_outputs
    width = max(per_voter * source.n_voters, source.table.width) + vote.rule.width(rows)
    has_bags = any(_knows_its_bag(final_step(voter.model)) for voter in called.voters)
    results = []
    counts = np.zeros(len(called.voters), dtype=int)
    first_rows = np.empty((0, len(called.voters)), dtype=bool)
    for result, errors in source.map(partial(_watch, examine, vote.called), width):
        results.append(result)
        counts += errors.counts
        if has_bags:
            first_rows = np.vstack([first_rows, errors.first_rows])[:BAG_ROWS]
    seen = called.history.seen
    if doubt is None:
        sign = _sign_from_errors(called, seen, _Errors(counts, first_rows), rows)
        doubt = refuse_unless_vouched(Doubt(sign) if sign else None, assume_fresh)
    return results, doubt


def check_rows(
    vote: Vote,
    rows: VoteTable,
    y: Array | None,
    assume_fresh: bool,
    needs_fresh_rows: bool = True,
    advice: str = "",
) -> str | None:
    """Refuse rows that look seen, by the signs that need no votes, unless `assume_fresh`.

    Without `needs_fresh_rows`, they may be rows of a `fit` that trained no voter. `advice` ends
    the refusal.
    """
    history = vote.history
    seen = history.seen
    must_be_fresh = needs_fresh_rows or history.trained_a_voter
    if y is None and seen.unlabelled is None:
        doubt: Doubt | None = Doubt("a vote saved by so early a release needs y to check them")
    elif history.fingerprint is not None:
        assert y is not None
        is_same = must_be_fresh and fingerprint(rows.sample, y) == history.fingerprint
        doubt = Doubt(FITS_ROWS, is_proof=True) if is_same else None
    else:
        given = row_hashes(rows, y, np.arange(rows.n_rows), vote.feature_names, seen.all_votes)
        doubt = find_doubt(
            RowHashes(seen.hashes, seen.unlabelled, seen.rounded),
            given,
            must_be_fresh=must_be_fresh,
            n_truths=rows.n_outputs if y is None else len(np.unique(hash_labels(y))),
            are_votes=rows.may_have_gaps,
            other_signs=_other_signs(vote, seen, rows, y if must_be_fresh else None),
        )
        if doubt is None and must_be_fresh and _repeats_labelled_rows(seen, rows, given):
            doubt = Doubt("some have the id and the votes of a row that fit had a label for")
    learned = history.trained_a_voter or seen.learned
    return refuse_unless_vouched(doubt, assume_fresh, learned, advice)


def check_foreign_rows(
    voter: Voter, X: Any, probabilities: Array, y: Array, assume_fresh: bool
) -> str | None:
    """Refuse rows that a model which keeps no record of them looks trained on, unless vouched."""
    rows = np.arange(len(y))
    sign = sign_from_leaves([voter], partial(take, X), rows)
    if sign is None and (inner := _inner_voters(final_step(voter.model))):
        sign = sign_from_leaves(inner, partial(take, final_input(voter.model, X)), rows)
    if sign is None and y.ndim == 1 and _is_booster(final_step(voter.model)):
        rate = float(np.mean(probabilities.argmax(axis=1) != y))
        if signs.beats_own_odds(rate, len(y), probabilities.max(axis=1)):
            sign = _too_good_booster(voter)
    return refuse_unless_vouched(Doubt(sign) if sign else None, assume_fresh)


def _inner_voters(model: Any) -> list[Voter]:
    """List the models that one of scikit-learn's combiners or thresholds has trained."""
    if isinstance(model, TunedThresholdClassifierCV | FixedThresholdClassifier):
        return [Voter("estimator_", model.estimator_)] if hasattr(model, "estimator_") else []
    return [Voter(*pair) for pair in getattr(model, "named_estimators_", {}).items()]


def _repeats_labelled_rows(seen: SeenRows, rows: VoteTable, given: RowHashes) -> bool:
    ids = rows.row_ids(np.arange(rows.n_rows), with_default=False)
    if ids is None or seen.ids is None or seen.unlabelled is None or given.unlabelled is None:
        return False
    _, known, new = np.intersect1d(seen.ids, hash_ids(ids), return_indices=True)
    are_same = seen.unlabelled[known] == given.unlabelled[new]
    # Another file may well number its rows alike, but hardly name them alike.
    are_numbers = all(isinstance(ids[row], int) for row in new)
    return signs.beyond_chance(are_same, seen.unlabelled, given.unlabelled, are_numbers)


def _other_signs(vote: Vote, seen: SeenRows, rows: VoteTable, y: Array | None) -> Iterator[str]:
    if y is not None and label_digest(y) == seen.label_digest and signs.is_irregular(y):
        yield "y is that of fit, in the same order"
    fitted = [vote.voters[j] for j in np.flatnonzero(seen.came_fitted)]
    if sign := sign_from_leaves(fitted, rows.sample, np.arange(rows.n_rows)):
        yield sign


def _watch(examine: Examine[T], called: Array, chunk: LabelledTable) -> tuple[T, _Errors]:
    chunk = chunk.held()
    called_chunk = chunk.select(called)
    errors = np.atleast_3d(called_chunk.table.votes().errors(chunk.y)).max(axis=2)
    return examine(chunk, called_chunk), _Errors(errors.sum(axis=0), errors[:BAG_ROWS].copy())


def _sign_from_errors(vote: Vote, seen: SeenRows, errors: _Errors, rows: VoteTable) -> str | None:
    """Look for voters that do as well on the rows as only their training rows would allow."""
    n = rows.n_rows
    rates = errors.counts / n
    is_heavy = vote.weights >= vote.weights.mean() / 2
    for j in np.flatnonzero(is_heavy & (rates < seen.errors)):
        # The model that voted in `fit` may since have been trained on more rows, and be better.
        is_same_model = seen.came_fitted[j] and not is_precomputed(vote.voters[j].model)
        factor = 1 if is_same_model else 2
        if signs.fewer_errors(rates[j], n, seen.errors[j], seen.n_voted, factor):
            return (
                f"voter {vote.voters[j].name!r} errs on {rates[j]:.1%} of these rows but on"
                f" {seen.errors[j]:.1%} of those of fit, so it has probably seen them"
            )
    # A voter that erred in `fit`, and little more than here, is simply good.
    suspects = seen.came_fitted & ~(seen.errors > 0)
    flawless = signs.flawless_voters(errors.counts, n, suspects, vote.weights)
    if flawless.any():
        names = listed(vote.voters[j].name for j in np.flatnonzero(flawless))
        return f"the fitted voters {names} make no error, so they have probably seen the rows"
    models = [final_step(voter.model) for voter in vote.voters]
    for j in np.flatnonzero(is_heavy & seen.came_fitted):
        if _is_booster(models[j]) and not vote.adapter.multilabel:
            soft = replace(vote.adapter, soft=True)
            confidence = soft.vote(vote.voters[j], rows.sample(hashed_rows(n))).max(axis=1)
            if signs.beats_own_odds(rates[j], n, confidence):
                return _too_good_booster(vote.voters[j])
    members = [j for j, model in enumerate(models) if _knows_its_bag(model)]
    if len(members) > 1:
        bags = np.array([np.unpackbits(models[j].bag_) for j in members], dtype=bool)
        if signs.right_in_bag(errors.first_rows[:, members], bags.T[: len(errors.first_rows)]):
            return "the fitted forest or bagging model has probably been trained on these rows"
    return None


def _is_booster(model: object) -> bool:
    rate = getattr(model, "learning_rate", "")  # a network's is text, and XGBoost's may be None
    return not isinstance(rate, str) and hasattr(model, "predict_proba")


def _too_good_booster(voter: Voter) -> str:
    return (
        f"the fitted booster {voter.name!r} errs far less than its own probabilities expect, as it"
        " does on its training rows"
    )


def _knows_its_bag(model: object) -> bool:
    return isinstance(model, EnsembleMember) and hasattr(model, "bag_")
