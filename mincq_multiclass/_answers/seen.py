"""The guard for answers: it refuses the rows of `fit`, and doubts rows that look like them."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np

from .._certify.guard import signs
from .._certify.guard.checks import warn_of
from .._certify.guard.record import hashed_rows
from .._typing import Array
from .keys import default_key
from .table import GradedTable


@dataclass(frozen=True)
class SeenAnswers:
    """Hashes of a sample of the rows of `fit`. Pickles hold these fields as a dict."""

    n_rows: int
    unlabelled: Array
    labelled: Array

    @classmethod
    def of(cls, table: GradedTable) -> "SeenAnswers":
        n_rows = len(table.answers)
        return cls(n_rows, *_row_hashes(table, hashed_rows(n_rows)))

    def check(self, table: GradedTable) -> str | None:
        """Refuse the very rows of `fit`. Warn of others that look seen, and return why they do."""
        n_rows = len(table.answers)
        unlabelled, labelled = _row_hashes(table, np.arange(n_rows))
        sample = hashed_rows(n_rows)
        if n_rows == self.n_rows and np.array_equal(labelled[sample], self.labelled):
            raise ValueError(
                "These are the rows from which fit learned the weights, and this certificate needs"
                " fresh rows. Pass other rows."
            )
        doubt = None
        if signs.overlap(self.labelled, labelled) or signs.overlap(self.unlabelled, unlabelled):
            doubt = "fit has seen many of these rows"
        elif n_rows == self.n_rows and np.array_equal(unlabelled[sample], self.unlabelled):
            doubt = "X is that of fit, in the same order"
        elif signs.repeats(self.unlabelled, unlabelled):
            doubt = "the rows repeat far more than those of fit did, so they are not independent"
        if doubt:
            warn_of(doubt)
        return doubt


def _row_hashes(table: GradedTable, rows: Array) -> tuple[Array, Array]:
    """Without y and with it. Saved models hold such hashes, so the recipe must not change."""
    unlabelled = np.empty(len(rows), dtype=np.uint64)
    labelled = np.empty(len(rows), dtype=np.uint64)
    for i, row in enumerate(rows):
        answers = [_text(answer) for answer in table.answers[row].tolist()]
        truths = sorted(set(map(_text, table.truths[row])))
        unlabelled[i] = _hash(answers)
        labelled[i] = _hash([answers, truths])
    return unlabelled, labelled


def _text(answer: Any) -> str:
    """The same in any container. What `normalize` returns may have no text that lasts."""
    try:
        key = default_key(answer)
    except ValueError:  # only `normalize` can read it
        key = repr(answer)
    return "" if key is None else str(key)


def _hash(texts: list[Any]) -> int:
    return int.from_bytes(blake2b(ascii(texts).encode(), digest_size=8).digest(), "little")
