"""Private part of a fitted classifier's state, and its form in pickles."""

from dataclasses import dataclass, replace
from typing import Any

from .._calibration.calibration import Calibration
from .._io.classes import ClassCoding
from .._io.labels import Coding, LabelCoding
from .._io.layout import Layout
from .._typing import Array
from .._vote import History, SeenRows


@dataclass(frozen=True)
class FitRecord:
    """What the public attributes do not say. With them, it makes the `Vote`.

    All that it holds by voter is in the order of `estimators_`, as `fit` or `prune` left them.
    """

    soft: bool
    coding: Coding
    voter_labels: list[Array | None]  # what each voter's codes stand for, if it knows codes
    layout: Layout | None
    calibration: Calibration | None
    class_weights: Array | None
    min_labels: int
    metric: str | None  # that for which `cost_matrix_` was learned
    prior: Array
    history: History

    def select(self, voter_indices: Array) -> "FitRecord":
        return replace(
            self,
            voter_labels=[self.voter_labels[j] for j in voter_indices.tolist()],
            calibration=self.calibration and self.calibration.select(voter_indices),
            prior=self.prior[voter_indices],
            history=self.history.select(voter_indices),
        )

    def flattened(self) -> dict[str, Any]:
        """Convert the record to plain data, so that saved files hold none of these classes."""
        return {
            "_soft": self.soft,
            "_coding": coding_fields(self.coding),
            "_voter_labels": self.voter_labels,
            "_layout": _fields(self.layout),
            "_calibration": self.calibration and self.calibration.to_state(),
            "_class_weights": self.class_weights,
            "_min_labels": self.min_labels,
            "_metric": self.metric,
            "_prior": self.prior,
            "_pool_size": self.history.pool_size,
            "_n_chosen": self.history.n_chosen,
            "_trained_a_voter": self.history.trained_a_voter,
            "_fingerprint": self.history.fingerprint,
            "_classes_from_y": self.history.classes_from_y,
            "_prior_from_votes": self.history.prior_from_votes,
            "_seen": _fields(self.history.seen),
        }

    @classmethod
    def pop_from(cls, state: dict[str, Any], multilabel: bool) -> "FitRecord":
        """Take what `flattened` gave out of a saved state."""
        layout = state.pop("_layout")
        calibration = state.pop("_calibration")
        seen = state.pop("_seen")
        return cls(
            soft=state.pop("_soft"),
            coding=saved_coding(state["classes_"], state.pop("_coding"), multilabel),
            voter_labels=state.pop("_voter_labels"),
            layout=None if layout is None else Layout(**layout),
            calibration=None if calibration is None else Calibration.from_state(calibration),
            class_weights=state.pop("_class_weights"),
            min_labels=state.pop("_min_labels"),
            metric=state.pop("_metric"),
            prior=state.pop("_prior"),
            history=History(
                pool_size=state.pop("_pool_size"),
                n_chosen=state.pop("_n_chosen"),
                trained_a_voter=state.pop("_trained_a_voter"),
                fingerprint=state.pop("_fingerprint"),
                classes_from_y=state.pop("_classes_from_y"),
                prior_from_votes=state.pop("_prior_from_votes"),
                seen=SeenRows(**seen),
            ),
        )


def coding_fields(coding: Coding) -> dict[str, Any]:
    """Return what `classes_` does not say of a coding, as plain data."""
    return {name: value for name, value in vars(coding).items() if name != "classes"}


def saved_coding(classes: Array, fields: dict[str, Any], multilabel: bool) -> Coding:
    return (LabelCoding if multilabel else ClassCoding)(classes, **fields)


def _fields(record: Layout | SeenRows | None) -> dict[str, Any] | None:
    return None if record is None else dict(vars(record))
