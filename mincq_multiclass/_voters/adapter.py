"""What differs between multiclass and multi-label pools: targets, training, and reading votes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.pipeline import Pipeline

from .._frames import to_array
from .._names import Names, order_of
from .._theory.blocks import Votes
from .._theory.problems import MULTICLASS, MULTILABEL, Problem
from .._typing import Array
from .._validation import check_unmasked
from .rows import count_rows, several_inputs_hint
from .voter import Voter, blame

TAGS_HINT = " If y holds lists of tags, make it an indicator matrix with MultiLabelBinarizer."
ANSWERS_HINT = (
    " If X holds free-text answers, which come from no fixed list, use MinCqAnswerEnsemble."
)

# The ways in which estimators and meta-estimators say that they take no sample weights.
_REFUSAL = re.compile(r"unexpected keyword|does(n't| not) (accept|support)|only supported if")


FitParams = dict[str, Any]  # metadata for a voter's `fit`, or for a splitter


class SampleWeightError(TypeError):
    """A voter takes no sample weights."""


@dataclass(frozen=True)
class VoterAdapter(ABC):
    """The classes, or labels, of a vote, and whether its voters give probabilities."""

    classes: Array
    soft: bool
    label_names: list[Hashable] | None = None  # the columns of a multi-label y
    vote_label_names: list[Hashable] | None = None  # those, or else of the stored predictions
    declared: list[Hashable] | None = None  # the parameter `classes`, in the user's order
    multilabel: ClassVar[bool]

    @classmethod
    @abstractmethod
    def for_target(cls, y: ArrayLike, soft: bool) -> tuple["VoterAdapter", Array]:
        """Check the y given to `fit`. Return its adapter, and y as an array."""

    @abstractmethod
    def with_voters(
        self, voters: list[Voter], X: Any, target: Array
    ) -> tuple["VoterAdapter", list[Voter]]:
        """Check that the voters suit the target, and match the fitted ones to its classes."""

    @abstractmethod
    def encode(self, y: ArrayLike) -> Array:
        """Check a y, and turn it into the y of the theory: class codes, or booleans."""

    @abstractmethod
    def train(self, voter: Voter, X: Any, y: Array, params: FitParams, all_y: Array) -> Voter:
        """Fit a copy of the voter on the encoded y, which may be one fold of `all_y`."""

    @abstractmethod
    def _read(self, voter: Voter, X: Any) -> Array: ...

    def check_learnable(self, target: Array) -> None:  # noqa: B027
        """Refuse a y from which neither a voter nor a calibration could learn."""

    def label_order(self, names: Names, owner: str, *, strict: bool = False) -> Array:
        """Where each label stands among these names.

        Names that match nothing are refused if y named the labels, or if `strict`.
        """
        known = self.label_names or self.vote_label_names
        if known is None:
            return order_of(names, range(len(self.classes)), owner, strict=False)
        return order_of(names, known, owner, strict=strict or self.label_names is not None)

    @property
    def problem(self) -> Problem:
        return MULTILABEL if self.multilabel else MULTICLASS

    @property
    def vote_width(self) -> int:
        """How many numbers one vote takes."""
        return len(self.classes) if self.soft or self.multilabel else 1

    def block(self, voter: Voter, X: Any) -> Votes:
        """The voter's checked vote, as a block of one voter."""
        return self.problem.votes(self.vote(voter, X)[:, None], len(self.classes))

    def vote(self, voter: Voter, X: Any) -> Array:
        """The voter's checked vote: codes (n,) or shares (n, Q); or label votes (n, L)."""
        with blame(voter.name):
            vote = self._read(voter, X)
            if len(vote) != count_rows(X):
                raise ValueError(
                    f"It gave {len(vote)} votes for {count_rows(X)} rows." + several_inputs_hint(X)
                )
        return vote


def target_array(y: Any) -> Any:
    """Convert y to an array, unless it is sparse, without turning NaN or numbers into text."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    check_unmasked(y, "y")
    if isinstance(y, list | tuple):
        target = np.asarray(y, dtype=object)
    else:
        target = y if issparse(y) else to_array(y)
    if target.ndim == 0 or 0 in target.shape:
        raise ValueError(f"y must have at least one row; got shape {target.shape}.")
    if target.dtype == object and any(
        issubclass(kind, list | tuple | set | frozenset | np.ndarray)
        for kind in set(map(type, target.flat))
    ):
        raise ValueError("y holds a collection in each row." + TAGS_HINT + ANSWERS_HINT)
    return target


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
