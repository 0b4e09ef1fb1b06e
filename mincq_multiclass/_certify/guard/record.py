"""What `fit` keeps for the guard: a record of bounded size, which holds no row."""

from hashlib import sha256
from typing import NamedTuple

import numpy as np

from ..._chunks import row_chunks
from ..._messages import listed
from ..._table.table import VoteTable
from ..._typing import Array
from ..._vote import SeenRows
from ..._voters.voter import Voter
from ..._warnings import warn
from ..._weights.moments import Summary
from .digests import hash_cells, hash_ids, hash_labels, shortened
from .leaves import sign_from_leaves
from .signs import SUSPICIOUS_ROWS

# So many that 500 of 200,000 rows hold about 20 of them.
_HASHED_ROWS = 8192
# Files round numbers, so rows are also recognised to this many decimals.
_DECIMALS = 2


class RowHashes(NamedTuple):
    """A hash for each row, of each kind that there is, from the finest to the coarsest."""

    labelled: Array | None
    unlabelled: Array | None
    rounded: Array | None = None  # without its label


def record_rows(
    rows: VoteTable,
    y: Array,
    feature_names: Array | None,
    voters: list[Voter],
    errors: Array | None,
    n_voted: int,
) -> SeenRows:
    """`errors` are those of the voters on the `n_voted` rows, if any were learned from."""
    hashes = row_hashes(rows, y, hashed_rows(len(y)), feature_names, rows.needs_whole_sample)
    assert hashes.labelled is not None
    ids = rows.row_ids(hashed_rows(len(y)), with_default=True)
    return SeenRows(
        hashes=hashes.labelled,
        came_fitted=np.array([voter.frozen for voter in voters]),
        errors=np.full(len(voters), np.nan) if errors is None else errors,
        n_voted=n_voted,
        learned=errors is not None,
        rounded=hashes.rounded,
        unlabelled=hashes.unlabelled,
        label_digest=label_digest(y),
        all_votes=rows.needs_whole_sample,
        ids=None if ids is None else hash_ids(ids),
    )


def hashed_rows(n_rows: int, size: int = _HASHED_ROWS) -> Array:
    """Choose at most `size` rows, and always the same ones."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, size), False))


def row_hashes(
    rows: VoteTable, y: Array | None, sample: Array, names: Array | None, all_votes: bool
) -> RowHashes:
    """Compute 32 bits for each row of the sample. `all_votes` is the recipe of `SeenRows`."""
    if len(sample) == 0:
        return RowHashes(*np.empty((3, 0), np.uint32))
    take = rows.whole_sample if all_votes else rows.sample
    chunk_rows = rows.slices(1024)[0].stop
    parts = []
    for part in row_chunks(len(sample), 1, chunk_rows):
        X = take(sample[part])
        parts.append([hash_cells(X, names), hash_cells(X, names, _DECIMALS)])
    exact, rounded = np.hstack(parts)
    labelled = None if y is None else shortened(exact + hash_labels(y[sample]))
    return RowHashes(labelled, shortened(exact), shortened(rounded))


def label_digest(y: Array) -> str:
    return sha256(np.ascontiguousarray(y, "?" if y.ndim == 2 else "<i8").data).hexdigest()


def refuse_training_rows(voters: list[Voter], rows: VoteTable, weight: Array | None) -> None:
    """Refuse to learn from rows on which a fitted voter's leaves prove that it was trained."""
    fitted = [voter for voter in voters if voter.frozen]
    counted = np.arange(rows.n_rows) if weight is None else np.flatnonzero(weight)
    if sign := sign_from_leaves(fitted, rows.sample, counted):
        raise ValueError(
            f"The vote cannot be learned here: {sign}, so its weight would reward memorising. Fit"
            " on other rows, which no voter has seen. Or learn nothing: set alpha=np.inf, with no"
            " calibration, max_voters or tuned threshold."
        )


def warn_of_flawless_voters(voters: list[Voter], summary: Summary, n_voted: int) -> None:
    """Warn if the weights seem to come from the voters' training rows."""
    erred = summary.row_errors > 0
    flawless = [voters[j].name for j in np.flatnonzero(~erred) if voters[j].frozen]
    if flawless and erred.any() and n_voted >= SUSPICIOUS_ROWS:
        warn(
            f"The fitted voters {listed(flawless)} make no error on these {n_voted} rows,"
            " while others do. These are probably their training rows, and the weights then reward"
            " memorising: fit on rows that the voters have not seen."
        )
