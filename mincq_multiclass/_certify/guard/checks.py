"""The guard of `certify` against rows that the model has seen.

`fit` leaves a record of constant size. `certify` refuses the very rows of `fit`, and doubts rows
that show one of the signs in `signs`.
"""

from itertools import compress
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from ..._chunks import row_chunks
from ..._learning.rule_learner import Learned
from ..._theory.sources import Chunk, VoteSource
from ..._typing import Array
from ..._voters.ensembles import BAG_ROWS, EnsembleMember
from ..._voters.pool import Pool
from ..._voters.voter import Voter, final_step
from ..._warnings import warn
from . import signs
from .digests import fingerprint, hash_rows
from .leaves import MOST_TREES, count_refilled

_HASHED_ROWS = 2048
# Files round numbers, so rows are also recognised to this many decimals.
_DECIMALS = 2
# With a smaller share of distinct rows, data is so discrete that fresh rows fill every leaf too.
_DISTINCT = 0.6


def record(pool: Pool, weighed: Array, learned: Learned, names: Array | None) -> dict[str, Any]:
    """What the guard keeps of `fit`. Warn if the weights seem to come from training rows."""
    called = learned.kept[learned.weights.weights > 0]
    if learned.rule.classwise:
        called = np.intersect1d(learned.kept, weighed)
    errors = np.full(len(called), np.nan)
    if learned.summary is not None:
        _warn_of_flawless_voters(pool, weighed, learned.summary.row_errors[0] > 0)
        errors = learned.summary.row_errors.min(axis=0)[np.searchsorted(weighed, called)]
    rows = pool.rows(called)
    hashes, rounded = _hashes(rows, _hashed_rows(len(pool.y)), names)
    seen = {
        "hashes": hashes,
        "rounded": rounded,
        "label_digest": crc32(pool.y.astype(np.int32).tobytes()),
        "came_fitted": np.array([pool.voters[j].frozen for j in called]),
        "errors": errors,  # each called voter's, on rows that it had not seen
        "n_voted": pool.n_rows_voted,
        "learned": learned.summary is not None,
    }
    return {"_seen": seen, "_fingerprint": fingerprint(rows.sample, pool.y)}


def _warn_of_flawless_voters(pool: Pool, voters: Array, erred: Array) -> None:
    flawless = [pool.voters[j].name for j in voters[~erred] if pool.voters[j].frozen]
    if flawless and erred.any() and pool.n_rows_voted >= signs.SUSPICIOUS_ROWS:
        warn(
            f"The fitted voters {flawless[:10]} make no error on these {pool.n_rows_voted} rows,"
            " while others do. These are probably their training rows, and the weights then reward"
            " memorising: fit on rows that the voters have not seen."
        )


def _hashed_rows(n: int) -> Array:
    return np.sort(np.random.default_rng(0).choice(n, min(n, _HASHED_ROWS), replace=False))


def _hashes(rows: VoteSource, sample: Array, names: Array | None) -> tuple[Array, Array]:
    """The hashes of the rows with their labels, and of the rounded rows alone."""
    exact = []
    rounded = []
    for part in row_chunks(len(sample), max(rows.y[0].size, 64)):
        X = rows.sample(sample[part])
        exact.append(hash_rows(X, rows.y[sample[part]], names))
        rounded.append(hash_rows(X, None, names, _DECIMALS))
    return np.concatenate(exact), np.concatenate(rounded)


def _are_fits_rows(model: Any, rows: VoteSource, hashes: Array) -> bool:
    """Flawless hard voters on a sorted y give the same table in any sample, which is no proof."""
    sample = _hashed_rows(len(hashes))
    seen = model._seen
    n_patterns = len(np.unique(hashes[sample])) - len(np.unique(rows.y[sample], axis=0))
    telling = model._trained_a_voter or n_patterns >= 2 or signs.is_irregular(rows.y)
    same = seen is None or np.array_equal(hashes[sample], seen["hashes"])
    return telling and same and fingerprint(rows.sample, rows.y) == model._fingerprint


def check_rows(model: Any, rows: VoteSource, method: str) -> str | None:
    """Refuse the rows of `fit` where they must not be used, or say why others look like them."""
    seen = model._seen  # None in models of release 0.1.0
    trained = model._trained_a_voter
    must_be_fresh = trained or (method == "holdout" and (seen is None or seen["learned"]))
    names = getattr(model, "feature_names_in_", None)
    hashes, rounded = _hashes(rows, np.arange(len(rows.y)), names)
    if must_be_fresh and _are_fits_rows(model, rows, hashes):
        use = "on which fit trained the voters" if trained else "from which fit learned the weights"
        plain = not (trained or model._rule().departure())
        remedy = ", or use method='cover' for the error rate" if plain else ""
        raise ValueError(f"These are the rows {use}. This needs fresh rows: pass others{remedy}.")
    if seen is None:
        return None
    coarse = (seen["rounded"], rounded) if "rounded" in seen else (seen["hashes"], hashes)
    if must_be_fresh and (signs.overlap(seen["hashes"], hashes) or signs.overlap(*coarse)):
        return "fit has seen many of these rows"
    same_y = crc32(rows.y.astype(np.int32).tobytes()) == seen.get("label_digest")
    if must_be_fresh and same_y and signs.is_irregular(rows.y):
        return "y is that of fit, in the same order"
    if signs.repeats(*coarse):
        return "the rows repeat far more than those of fit did, so they are not independent"
    if len(np.unique(hashes)) < _DISTINCT * len(hashes):
        return None
    return _doubt_from_leaves(model._voters(model._called()[seen["came_fitted"]]), rows)


def _doubt_from_leaves(fitted: list[Voter], rows: VoteSource) -> str | None:
    """The members of ensembles are judged together, and any other voter on its own."""
    is_member = [isinstance(final_step(voter.model), EnsembleMember) for voter in fitted]
    members = list(compress(fitted, is_member))[:MOST_TREES]
    others = [[voter] for voter, member in zip(fitted, is_member, strict=True) if not member]
    for group in filter(None, [members, *others]):
        counts = sum(count_refilled(voter.model, rows.sample, len(rows.y)) for voter in group)
        if signs.refills_leaves(*np.asarray(counts)):
            return f"the leaves of voter {group[0].name!r} show that it was trained on these rows"
    return None


class Conduct(NamedTuple):
    """How the called voters did on some rows."""

    errors: Array  # each voter's count
    first_errors: Array  # (rows, voters), for the first rows

    def merged(self, later: "Conduct") -> "Conduct":
        first = np.vstack([self.first_errors, later.first_errors])[:BAG_ROWS]
        return Conduct(self.errors + later.errors, first)


class VoterWatch:
    """Watches for voters that do as well on the rows as only their training rows would allow."""

    def __init__(self, record: dict[str, Any], voters: list[Voter], weights: Array) -> None:
        self.record = record
        self.weights = weights
        self.names = [voter.name for voter in voters]
        models = [final_step(voter.model) for voter in voters]
        self.members = [
            j for j, m in enumerate(models) if isinstance(m, EnsembleMember) and hasattr(m, "bag_")
        ]
        self.bags = np.array([models[j].bag_ for j in self.members], np.uint8)

    def observe(self, chunk: Chunk) -> Conduct:
        """The chunk must be held."""
        errors = chunk.grades().errors > 0
        return Conduct(errors.sum(axis=0), errors[:BAG_ROWS])

    def doubt(self, conduct: Conduct, n: int) -> str | None:
        rates = conduct.errors / n
        earlier = self.record["errors"]
        weighty = self.weights >= self.weights.mean() / 2
        for j in np.flatnonzero(weighty & (2 * rates < earlier)):
            if signs.far_fewer_errors(rates[j], n, earlier[j], self.record["n_voted"]):
                return (
                    f"voter {self.names[j]!r} errs on {rates[j]:.1%} of these rows but on"
                    f" {earlier[j]:.1%} of those of fit, so it has probably seen them"
                )
        # A voter that erred in `fit`, and little more than here, is simply good.
        suspects = self.record["came_fitted"] & ~(earlier > 0)
        flawless = signs.flawless_voters(conduct.errors, n, suspects, self.weights)
        if flawless.any():
            names = [self.names[j] for j in np.flatnonzero(flawless)[:5]]
            return f"the fitted voters {names} make no error, so they have probably seen the rows"
        first = conduct.first_errors[:, self.members]
        in_bag = np.unpackbits(self.bags, axis=-1).T[: len(first)].astype(bool)
        if len(self.members) > 1 and signs.right_in_bag(first, in_bag):
            return "the fitted forest or bagging model has probably been trained on these rows"
        return None


def warn_of(doubt: str) -> None:
    warn(
        f"This certificate is doubtful: {doubt}. It holds only for independent rows that the model"
        " has not seen: keep rows apart for it, before any voter is trained."
    )
