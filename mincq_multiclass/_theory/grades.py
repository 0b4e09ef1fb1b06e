"""How voters fare against the truth. Every linear margin is a function of this alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._typing import Array


class Grades(NamedTuple):
    agreement: Array  # how much of each vote goes to the truth: (n, k), or (n, k, L)
    errors: Array  # (n, k): whether each voter errs; multi-label, on what share of the labels

    def take(self, rows: slice, voters: slice = slice(None)) -> "Grades":
        return Grades(self.agreement[rows, voters], self.errors[rows, voters])

    @classmethod
    def joined(cls, parts: Sequence["Grades"], axis: int) -> "Grades":
        """Join more rows along axis 0, or more voters along axis 1."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            agreement=np.concatenate([part.agreement for part in parts], axis),
            errors=np.concatenate([part.errors for part in parts], axis),
        )
