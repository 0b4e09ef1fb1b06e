"""Free-text answers, which come from no fixed list."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._typing import Array


@dataclass(frozen=True)
class AnswerTable:
    names: list[str]
    answers: Array  # (rows, voters), as they were written
    groups: Array  # (rows, voters): a row's equal answers share a number; −1 is no answer

    @property
    def answered(self) -> Array:
        return self.groups >= 0


@dataclass(frozen=True)
class LabelledAnswers(AnswerTable):
    truths: list[list[Any]]  # each row's right answers, as they were written
    right: Array  # (rows, voters)

    def select(self, voter_indices: Array) -> "LabelledAnswers":
        return LabelledAnswers(
            names=[self.names[j] for j in voter_indices],
            answers=self.answers[:, voter_indices],
            groups=self.groups[:, voter_indices],
            truths=self.truths,
            right=self.right[:, voter_indices],
        )

    def without(self, names: list[str]) -> "LabelledAnswers":
        unwanted = set(names)
        return self.select(np.flatnonzero([name not in unwanted for name in self.names]))
