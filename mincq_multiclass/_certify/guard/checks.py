"""The guard: it refuses the very rows of `fit`, and doubts rows that show one of the `signs`."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._messages import listed
from ..._theory.chunk import LabelledChunk
from ..._theory.sources import LabelledVotes, T, VoteSource
from ..._typing import Array
from ..._vote import SeenRows, Vote
from ..._voters.ensembles import BAG_ROWS, EnsembleMember
from ..._voters.voter import final_step
from ..._warnings import warn
from . import signs
from .digests import fingerprint
from .leaves import doubt_from_leaves
from .record import hashed_rows, label_digest, row_hashes

# A function of the votes that were read, and of those among them that `predict` calls.
Examine = Callable[[LabelledChunk, LabelledChunk], T]


class _Errors(NamedTuple):
    """How the called voters did on one chunk."""

    counts: Array  # (voters,)
    first_rows: Array  # (rows, voters): whether each erred, on at most `BAG_ROWS` rows


def guarded_map(
    vote: Vote, source: LabelledVotes, examine: Examine[T], needs_fresh_rows: bool
) -> tuple[list[T], str | None]:
    """Examine each chunk of all the vote's voters. Also say why the rows look seen, if they do."""
    called = vote.pruned()
    doubt = _check_rows(called, source.select(vote.called), needs_fresh_rows)
    width = 2 * source.n_voters * source.n_outputs + vote.width
    results = []
    counts = np.zeros(len(called.voters), dtype=int)
    first_rows = np.empty((0, len(called.voters)), dtype=bool)
    for result, errors in source.map(partial(_watch, examine, vote.called), width):
        results.append(result)
        counts += errors.counts
        first_rows = np.vstack([first_rows, errors.first_rows])[:BAG_ROWS]
    seen = called.history.seen
    if seen is not None and doubt is None:
        doubt = _doubt_from_errors(called, seen, _Errors(counts, first_rows), len(source.y))
    if doubt:
        warn_of(doubt)
    return results, doubt


def check_unlabelled_rows(vote: Vote, rows: VoteSource) -> str | None:
    """The same for rows that must be fresh, with the signs that need no y and no votes."""
    seen = vote.history.seen
    if seen is None or seen.unlabelled is None or seen.rounded is None:
        warn(
            "This vote was saved by an earlier release, so without y it cannot be checked whether"
            " it has seen these rows. The certificate holds only if it has not."
        )
        return None
    _, hashes, rounded = row_hashes(rows, None, np.arange(rows.n_rows), vote.feature_names)
    doubt = None
    if vote.history.trained_a_voter or seen.learned:
        sample = hashes[hashed_rows(rows.n_rows)]
        if np.array_equal(sample, seen.unlabelled) and signs.is_irregular(sample):
            raise _refusal(vote)
        if signs.overlap(seen.unlabelled, hashes) or signs.overlap(seen.rounded, rounded):
            doubt = "fit has seen many of these rows"
        elif np.array_equal(sample, seen.unlabelled):
            doubt = "X is that of fit, in the same order"
    repeats = signs.repeats(seen.rounded, rounded)
    doubt = doubt or _doubt_from_inputs(vote, seen, rows, hashes, repeats)
    if doubt:
        warn_of(doubt)
    return doubt


def warn_of(doubt: str) -> None:
    warn(
        f"This certificate is doubtful: {doubt}. It holds only for independent rows that the model"
        " has not seen: keep rows apart for it, before any voter is trained."
    )


def _watch(examine: Examine[T], called: Array, chunk: LabelledChunk) -> tuple[T, _Errors]:
    chunk = chunk.merged()
    called_chunk = chunk.select(called)
    errors = called_chunk.grades().errors > 0
    return examine(chunk, called_chunk), _Errors(errors.sum(axis=0), errors[:BAG_ROWS].copy())


def _check_rows(vote: Vote, source: LabelledVotes, needs_fresh_rows: bool) -> str | None:
    """Refuse the rows of `fit` where they must not be used, or say why others look like them."""
    seen = vote.history.seen
    y = source.y
    learned = seen is None or seen.learned
    must_be_fresh = vote.history.trained_a_voter or (needs_fresh_rows and learned)
    hashes, _, rounded = row_hashes(source.votes, y, np.arange(len(y)), vote.feature_names)
    if must_be_fresh and _are_fits_rows(vote, source.votes, y, hashes):
        raise _refusal(vote)
    if seen is None:
        return None
    coarse = (seen.hashes, hashes) if seen.rounded is None else (seen.rounded, rounded)
    if must_be_fresh and (signs.overlap(seen.hashes, hashes) or signs.overlap(*coarse)):
        return "fit has seen many of these rows"
    if must_be_fresh and label_digest(y) == seen.label_digest and signs.is_irregular(y):
        return "y is that of fit, in the same order"
    return _doubt_from_inputs(vote, seen, source.votes, hashes, signs.repeats(*coarse))


def _doubt_from_inputs(
    vote: Vote, seen: SeenRows, rows: VoteSource, hashes: Array, repeats: bool
) -> str | None:
    if repeats:
        return "the rows repeat far more than those of fit did, so they are not independent"
    fitted = [vote.voters[j] for j in np.flatnonzero(seen.came_fitted)]
    return doubt_from_leaves(fitted, rows, hashes)


def _are_fits_rows(vote: Vote, rows: VoteSource, y: Array, hashes: Array) -> bool:
    history = vote.history
    sample = hashed_rows(len(y))
    if history.seen is not None and not np.array_equal(hashes[sample], history.seen.hashes):
        return False
    if fingerprint(rows.sample, y) != history.fingerprint:
        return False
    # Flawless hard voters on a sorted y give the same table in any sample, which is no proof.
    n_patterns = len(np.unique(hashes[sample])) - len(np.unique(y[sample], axis=0))
    return history.trained_a_voter or n_patterns >= 2 or signs.is_irregular(y)


def _refusal(vote: Vote) -> ValueError:
    if vote.history.trained_a_voter:
        return ValueError(
            "These are the rows on which fit trained the voters. A certificate needs rows"
            " that the voters have not seen."
        )
    remedy = ""
    if not vote.rule.overruling_setting:
        remedy = ". For the error rate alone, certify with method='cover' takes these"
    return ValueError(
        "These are the rows from which fit learned the weights, and this certificate needs fresh"
        f" rows. Pass other rows{remedy}."
    )


def _doubt_from_errors(vote: Vote, seen: SeenRows, errors: _Errors, n: int) -> str | None:
    """Look for voters that do as well on the rows as only their training rows would allow."""
    rates = errors.counts / n
    is_heavy = vote.weights >= vote.weights.mean() / 2
    for j in np.flatnonzero(is_heavy & (2 * rates < seen.errors)):
        if signs.far_fewer_errors(rates[j], n, seen.errors[j], seen.n_voted):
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
    members = [j for j, model in enumerate(models) if _knows_its_bag(model)]
    if len(members) > 1:
        bags = np.array([np.unpackbits(models[j].bag_) for j in members], dtype=bool)
        if signs.right_in_bag(errors.first_rows[:, members], bags.T[: len(errors.first_rows)]):
            return "the fitted forest or bagging model has probably been trained on these rows"
    return None


def _knows_its_bag(model: object) -> bool:
    return isinstance(model, EnsembleMember) and hasattr(model, "bag_")
