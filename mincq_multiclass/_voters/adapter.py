"""What differs between multiclass and multi-label pools: targets, training, and reading votes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn import get_config
from sklearn.pipeline import Pipeline

from .._io.labels import Coding
from .._io.rows import count_rows, several_inputs_hint
from .._messages import blame
from .._table.dense import DenseVotes
from .._table.problems import Problem
from .._table.targets import Targets
from .._typing import Array
from .voter import Voter

# The ways in which estimators and meta-estimators refuse sample weights.
_REFUSAL = re.compile(r"unexpected keyword|does(n't| not) (accept|support)|only supported if")


FitParams = dict[str, Any]  # metadata for a voter's `fit`, or for a splitter


class SampleWeightError(TypeError):
    """A voter takes no sample weights."""


class MinusOneIsNoClass(Exception):
    """A voter takes −1 in y for scikit-learn's mark of a row with no label."""


@dataclass(frozen=True)
class VoterAdapter(ABC):
    """Access to voters, given the classes or labels and whether the votes are probabilities."""

    coding: Coding
    soft: bool

    multilabel: ClassVar[bool]

    @abstractmethod
    def with_voters(
        self, voters: list[Voter], X: Any, targets: Targets
    ) -> tuple["VoterAdapter", list[Voter]]:
        """Check that the voters suit the targets, and match the fitted ones to the classes."""

    @abstractmethod
    def check_pairings(self, voters: list[Voter], X: Any, targets: Targets) -> None:
        """Refuse a fitted voter whose outputs, not paired by name, fit better in another order."""

    @abstractmethod
    def training_labels(self, y: Array) -> Array:
        """Turn an encoded y into what voters and splitters get. The code −1 is no label."""

    @abstractmethod
    def train(self, voter: Voter, X: Any, y: Array, params: FitParams, all_y: Array) -> Voter:
        """Fit a copy of the voter on the encoded y, which may be one fold of `all_y`."""

    @abstractmethod
    def _read(self, voter: Voter, X: Any) -> Array: ...

    @property
    def classes(self) -> Array:
        return self.coding.classes

    @property
    def problem(self) -> Problem:
        return self.coding.problem

    @property
    def vote_width(self) -> int:
        """How many numbers one vote takes."""
        return len(self.classes) if self.soft or self.multilabel else 1

    def block(self, voter: Voter, X: Any) -> DenseVotes:
        """Ask the voter, and return its checked votes as a block of one voter."""
        return self.problem.votes(self.vote(voter, X)[:, None], len(self.classes))

    def vote(self, voter: Voter, X: Any) -> Array:
        """Ask the voter for checked votes: codes (n,), shares (n, Q), or label votes (n, L)."""
        with blame(voter.name):
            vote = self._read(voter, X)
            if len(vote) != count_rows(X):
                raise ValueError(
                    f"It gave {len(vote)} votes for {count_rows(X)} rows." + several_inputs_hint(X)
                )
        return vote


def fit_model(model: Any, X: Any, y: Array, params: FitParams) -> Any:
    """Fit the model, and tell a refusal of sample weights from its other errors."""
    addressed = dict(params)
    if "sample_weight" in params and not get_config()["enable_metadata_routing"]:
        addressed[_sample_weight_key(model)] = addressed.pop("sample_weight")
    try:
        model.fit(X, y, **addressed)
    except (TypeError, ValueError) as error:
        message = str(error)
        about_weights = "sample_weight" in params and re.search("sample[_ ]weight", message)
        if about_weights and _REFUSAL.search(message):
            raise SampleWeightError(message) from error
        raise
    return model


def _sample_weight_key(model: Any) -> str:
    """Name the argument of `fit` by which sample weights reach a pipeline's last step."""
    if not isinstance(model, Pipeline):
        return "sample_weight"
    if any(hasattr(step, "fit_resample") for _, step in model.steps):
        raise SampleWeightError("A sampler changes the rows, which then have no weights.")
    name, last_step = model.steps[-1]
    return f"{name}__{_sample_weight_key(last_step)}"


def nested_params(model: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yield the model's parameters called `name`, at any depth, with their full keys."""
    for key, value in model.get_params(deep=True).items():
        if key.rpartition("__")[2] == name:
            yield key, value
