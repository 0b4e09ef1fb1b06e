"""What differs between multiclass and multi-label pools: targets, training, and reading votes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._chunks import Array
from .._theory.votes import ShareSumError
from .rows import count_rows
from .voters import Voter, blame

TAGS_HINT = " If y holds lists of tags, make it an indicator matrix with MultiLabelBinarizer."

# The ways in which estimators and meta-estimators say that they take no sample weights.
_REFUSAL = re.compile(r"unexpected keyword|does(n't| not) (accept|support)|only supported if")


@dataclass(frozen=True)
class Task(ABC):
    """The classes, or labels, of a vote, and whether its voters give probabilities."""

    classes: Array
    soft: bool

    @staticmethod
    @abstractmethod
    def check_target(y: Any) -> Array:
        """Check the user's y, and return it as an array."""

    @staticmethod
    @abstractmethod
    def find_classes(target: Array, frozen: list[Voter], X: Any) -> Array:
        """Return `classes_`, after checking that the fitted voters suit the target."""

    @abstractmethod
    def encode(self, target: Array) -> Array:
        """Turn a checked target into the y of the theory: class codes, or booleans."""

    @abstractmethod
    def train(self, voter: Voter, X: Any, y: Array, params: dict[str, Any], all_y: Array) -> Voter:
        """Fit a copy of the voter on the encoded y, which may be one fold of `all_y`."""

    @abstractmethod
    def _read(self, voter: Voter, X: Any) -> Array: ...

    def vote(self, voter: Voter, X: Any) -> Array:
        """The voter's checked vote: codes (n,) or shares (n, Q); or label votes (n, L)."""
        with blame(voter.name):
            try:
                vote = self._read(voter, X)
            except ShareSumError as error:
                # On float32 input, rounding can make GaussianNB give two classes a share of 1.
                try:
                    vote = self._read(voter, X.astype(np.float64))
                except Exception:
                    raise error from None
            if len(vote) != count_rows(X):
                raise ValueError(f"It gave {len(vote)} votes for {count_rows(X)} rows.")
        return vote


def target_array(y: Any) -> Array:
    """Convert y to a dense array without turning NaN or numbers into text."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if issparse(y):
        y = y.toarray()
    target = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if target.ndim == 0 or target.size == 0:
        raise ValueError(f"y must have at least one row; got shape {target.shape}.")
    if target.dtype == object and any(
        issubclass(kind, list | tuple | set | frozenset | np.ndarray)
        for kind in set(map(type, target.flat))
    ):
        raise ValueError("y holds a collection in each row." + TAGS_HINT)
    return target


def fit_model(model: Any, X: Any, y: Array, params: dict[str, Any]) -> Any:
    """Fit the model. If it takes no sample weights, raise a TypeError that gives the remedy."""
    try:
        model.fit(X, y, **params)
    except (TypeError, ValueError) as error:
        message = str(error)
        about_weights = "sample_weight" in params and re.search("sample[_ ]weight", message)
        if not (about_weights and _REFUSAL.search(message)):
            raise
        raise TypeError(
            f"{type(model).__name__} does not support sample weights. Leave out sample_weight,"
            " replace this voter, or call sklearn.set_config(enable_metadata_routing=True), so"
            " that it reaches only the estimators that ask for it with set_fit_request."
        ) from error
    return model


def nested_params(model: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yield the model's parameters called `name`, at any depth, with their full keys."""
    for key, value in model.get_params(deep=True).items():
        if key.rpartition("__")[2] == name:
            yield key, value
