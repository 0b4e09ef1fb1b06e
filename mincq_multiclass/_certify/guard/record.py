"""What `fit` keeps for the guard: a record of constant size, which holds no row."""

from hashlib import sha256
from typing import NamedTuple

import numpy as np

from ..._chunks import row_chunks
from ..._learning.moments import Summary
from ..._messages import listed
from ..._theory.sources import VoteSource
from ..._typing import Array
from ..._vote import SeenRows
from ..._voters.voter import Voter
from ..._warnings import warn
from .digests import hash_cells, hash_labels, shortened
from .signs import SUSPICIOUS_ROWS

_HASHED_ROWS = 2048
# Files round numbers, so rows are also recognised to this many decimals.
_DECIMALS = 2


class RowHashes(NamedTuple):
    """32 bits for each row."""

    labelled: Array  # with its label, if there is a y
    unlabelled: Array
    rounded: Array  # without its label


def record_rows(
    rows: VoteSource,
    y: Array,
    feature_names: Array | None,
    voters: list[Voter],
    errors: Array | None,
    n_voted: int,
) -> SeenRows:
    """`errors` are those of the voters on the `n_voted` rows, if any were learned from."""
    hashes = row_hashes(rows, y, hashed_rows(len(y)), feature_names)
    return SeenRows(
        hashes=hashes.labelled,
        came_fitted=np.array([voter.frozen for voter in voters]),
        errors=np.full(len(voters), np.nan) if errors is None else errors,
        n_voted=n_voted,
        learned=errors is not None,
        rounded=hashes.rounded,
        unlabelled=hashes.unlabelled,
        label_digest=label_digest(y),
    )


def hashed_rows(n_rows: int) -> Array:
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, _HASHED_ROWS), False))


def row_hashes(rows: VoteSource, y: Array | None, sample: Array, names: Array | None) -> RowHashes:
    parts = []
    for part in row_chunks(len(sample), max(64, min(rows.n_outputs, 1024))):
        X = rows.sample(sample[part])
        exact = hash_cells(X, names)
        labelled = exact if y is None else exact + hash_labels(y[sample[part]])
        parts.append([labelled, exact, hash_cells(X, names, _DECIMALS)])
    return RowHashes(*shortened(np.hstack(parts)))


def label_digest(y: Array) -> str:
    return sha256(np.ascontiguousarray(y, "?" if y.ndim == 2 else "<i8").data).hexdigest()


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
