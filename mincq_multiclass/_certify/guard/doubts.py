"""One chain of decisions for the guard: from the hashes of rows to a doubt, then to a refusal."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._validation import check_assume_fresh
from . import signs
from .record import RowHashes, hashed_rows

FITS_ROWS = "they are the rows of fit"


class Doubt(NamedTuple):
    """A reason to think that rows are not fresh."""

    sign: str
    is_proof: bool = False  # no other sample could have matched the rows of `fit` so


def find_doubt(
    known: RowHashes,
    given: RowHashes,
    *,
    must_be_fresh: bool = True,
    n_truths: int = 0,
    are_votes: bool = False,
    other_signs: Iterable[str] = (),
) -> Doubt | None:
    """Compare all the given rows with the known sample of `fit`, and return the first doubt.

    Unless `must_be_fresh`, they may be rows of `fit`. They have `n_truths` distinct labels, and
    are stored votes if `are_votes`. `other_signs` is read only if the hashes show nothing.
    """
    pairs = [
        (old, new)
        for old, new in zip(known, given, strict=True)
        if old is not None and new is not None and len(old)
    ]
    if must_be_fresh:
        for old, new in (known.labelled, given.labelled), (known.unlabelled, given.unlabelled):
            if old is None or new is None or len(old) == 0:
                continue
            if np.array_equal(old, new[hashed_rows(len(new), len(old))]):
                return Doubt(FITS_ROWS, signs.is_distinctive(old, n_truths))
        if any(signs.overlap(old, new) for old, new in pairs):
            return Doubt("fit has seen many of these rows")
    if pairs and signs.repeats(*pairs[-1], are_votes):
        return Doubt("the rows repeat far more than those of fit did, so they are not independent")
    return next(map(Doubt, other_signs), None)


def refuse_unless_vouched(
    doubt: Doubt | None, assume_fresh: bool, learned: bool = True, advice: str = ""
) -> str | None:
    """Refuse rows with a doubt, or return its sign if the user has vouched for them.

    Nobody can vouch for the very rows from which `fit` has `learned` something.
    """
    check_assume_fresh(assume_fresh)
    if doubt is None:
        return None
    if doubt.is_proof and learned:
        vouching = "The model was learned from them, so assume_fresh=True cannot vouch for them."
    elif assume_fresh:
        return doubt.sign
    else:
        vouching = "If you know that these are such rows, pass assume_fresh=True."
    raise ValueError(
        f"These rows do not look fresh: {doubt.sign}. A certificate needs independent rows that"
        f" played no part in the model or its voters. {vouching} {advice}".strip()
    )
