"""Hashes of rows of answers, by which the guard recognises those of `fit`."""

from hashlib import blake2b
from typing import Any

import numpy as np

from .._certify.guard.record import RowHashes
from .._io.keys import label_key
from .._table.answers import LabelledAnswers
from .._typing import Array


def hash_answers(table: LabelledAnswers, rows: Array) -> RowHashes:
    """Hash these rows. Saved models hold such hashes, so the recipe must not change."""
    unlabelled = np.empty(len(rows), dtype=np.uint64)
    labelled = np.empty(len(rows), dtype=np.uint64)
    for i, row in enumerate(rows):
        answers = [_text(answer) for answer in table.answers[row].tolist()]
        truths = sorted(set(map(_text, table.truths[row])))
        unlabelled[i] = _hash(answers)
        labelled[i] = _hash([answers, truths])
    return RowHashes(labelled, unlabelled)


def _text(answer: Any) -> str:
    """Write an answer alike for any container, and without `normalize`, which may change."""
    try:
        key = label_key(answer)
    except ValueError:  # only `normalize` can read it
        key = repr(answer)
    return "" if key is None else str(key)


def _hash(texts: list[Any]) -> int:
    return int.from_bytes(blake2b(ascii(texts).encode(), digest_size=8).digest(), "little")
