"""Converting a model, running its graph beside Python, and finding the cause where they differ."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto
from onnxruntime import InferenceSession, SessionOptions
from scipy.sparse import issparse
from skl2onnx import to_onnx
from sklearn.pipeline import Pipeline

from .._decision.rule import DecisionRule
from .._io.frames import to_array
from .._typing import Array
from .._vote import Vote
from .._voters.reader import LiveReader
from .._voters.voter import final_input, final_step
from .._warnings import warn
from . import remedies
from .converter import LoneVoter
from .feeds import InputTypes, feed, input_types, is_text, stored_shares
from .models import picks_columns_by_name, thawed
from .options import for_checking

# Rounding may change this share of the rows. Any other cause may change none.
_MOST_ROUNDED = 0.01
# float32 cannot be trusted to order two probabilities that are this close.
_FLOAT32_TIE = 1e-6
# What a conversion needs of the user's arguments to treat the voters as the export did.
_VOTER_ARGUMENTS = "target_opset", "black_op", "white_op"
_SILENT = 4  # onnxruntime's log level; its errors are raised anyway


class Answers(NamedTuple):
    labels: Array
    probabilities: Array


@dataclass(frozen=True)
class Export:
    model: Any
    votes: list[Vote]  # the model's vote, or under CalibratedClassifierCV that of each fold
    X: Any
    tolerance: float
    arguments: dict[str, Any]  # for skl2onnx

    def checked_graph(self) -> ModelProto:
        expected = Answers(self.model.predict(self.X), self.model.predict_proba(self.X))
        model = thawed(self.model)
        rows = self._graph_rows()
        types = self._input_types(rows)
        options, gives_positions = for_checking(self.arguments.get("options"), self.model, model)
        exported = to_onnx(model, **self.arguments | {"initial_types": types, "options": options})
        inputs = feed(exported, types, rows)
        try:
            found = Answers(*_run(exported, inputs)[:2])
            if gives_positions and found.labels.ndim == 1:
                found = found._replace(labels=self.votes[0].classes[found.labels])
            differs = self._rows_that_differ(found, expected)
        except Exception as error:  # onnxruntime's errors share no narrower class
            every_row = np.ones(len(expected.labels), dtype=bool)
            cause = remedies.for_missing_locale(self._models(), error) or self._faults(every_row)
            parts = "The graph cannot be run on X.", cause, f"The error was: {error}"
            raise ValueError(" ".join(filter(None, parts))) from error
        if differs.any():
            self._report(differs, found, expected)
        return exported

    def _models(self) -> list[Any]:
        """List the whole model, and its fitted voters."""
        voters = [thawed(voter.model) for vote in self.votes for voter in vote.pruned().voters]
        return [thawed(self.model), *voters]

    def _graph_rows(self) -> Any:
        """Return X, or for stored predictions their array of shares."""
        vote = self.votes[0]
        if isinstance(vote.reader, LiveReader) or _steps_before(self.model):
            return self.X
        shares = stored_shares(vote, self.X)
        types = self.arguments.get("initial_types")
        takes_one_probability = types and len(types[0][1].shape) == 2
        return shares[..., -1] if takes_one_probability else shares

    def _input_types(self, rows: Any) -> InputTypes:
        given = self.arguments.get("initial_types")
        return given or input_types(rows, picks_columns_by_name(self.model))

    def _rows_that_differ(self, found: Answers, expected: Answers) -> Array:
        for ours, theirs in zip(found, expected, strict=True):
            if np.shape(ours) != theirs.shape:
                raise ValueError(f"An output has shape {np.shape(ours)}, and not {theirs.shape}.")
        is_close = np.abs(found.probabilities - expected.probabilities) <= self.tolerance
        return _other_labels(found, expected) | ~is_close.all(axis=1)

    def _report(self, differs: Array, found: Answers, expected: Answers) -> None:
        gap = np.abs(found.probabilities - expected.probabilities).max()
        faults = self._faults(differs)
        cause = faults or (
            "No voter's own graph is wrong there, so rounding is the cause: the graph works in"
            " float32, which can tip a near-tie or a tree's split, and a calibration can magnify"
            " it. If only probabilities differ, a larger tolerance accepts them."
        )
        if remedy := remedies.for_inputs(self._graph_rows(), differs):
            cause = f"{cause} But first look at X. {remedy}"
        message = (
            f"The graph differs from Python on {differs.mean():.2%} of the rows ({differs.sum()} of"
            f" {len(differs)}): {_other_labels(found, expected).sum()} get another label, and the"
            f" probabilities are off by up to {gap:.2g}, with tolerance={self.tolerance:g}. {cause}"
        )
        if faults or remedy or differs.mean() > _MOST_ROUNDED:
            raise ValueError(message)
        warn(message)

    def _faults(self, differs: Array) -> str:
        """Name the parts of the model whose graphs are wrong on these rows, if any."""
        faults: dict[str, str] = {}
        X = final_input(self.model, self.X)
        for vote in self.votes:
            called = vote.pruned()
            for j, voter in enumerate(called.voters if isinstance(vote.reader, LiveReader) else []):
                alone = _alone(called, j)
                fault = self._voter_fault(alone, self._voter_types(voter.model, X), X, differs)
                if fault and (part := self._part_at_fault(alone, X, differs)):
                    faults.setdefault(voter.name, f"{voter.name!r} ({part}) {fault}")
        if faults:
            return (
                f"The cause is in the voters' own graphs: {'; '.join(faults.values())}. Replace"
                " such a voter, or fit the vote without it."
            )
        steps = _steps_before(self.model)
        if steps and not self._steps_agree(steps, self._input_types(self.X), self.X, X):
            names = [type(step).__name__ for step in steps]
            return f"The cause is in the graph of the steps before the vote, {names}."
        return ""

    def _part_at_fault(self, alone: Vote, X: Any, differs: Array) -> str | None:
        """Name a voter's class, or in a pipeline that of the first step whose graph is wrong.

        If each step's graph is right on its own, the fault is that of rounding between them.
        """
        voter = alone.voters[0]
        last = final_step(voter.model)
        steps = _steps_before(voter.model)
        types = self._voter_types(voter.model, X)
        transformed = X
        for n_steps, step in enumerate(steps, start=1):
            transformed = step.transform(transformed)
            if not self._steps_agree(steps[:n_steps], types, X, transformed):
                return f"its step {type(step).__name__}"
        if steps:
            bare = replace(alone, voters=[voter._replace(model=last)], feature_names=None)
            if not self._voter_fault(bare, input_types(transformed, False), transformed, differs):
                return None
        return type(last).__name__

    def _voter_types(self, model: Any, X: Any) -> InputTypes:
        if _steps_before(self.model):
            return input_types(X, picks_columns_by_name(model))
        return self._input_types(X)

    def _voter_fault(self, alone: Vote, types: InputTypes, X: Any, differs: Array) -> str | None:
        expected = alone.probabilities(X)
        try:
            found = self._run_part(LoneVoter(alone), types, X)[1]
            is_off = ~(np.abs(found - expected) <= self.tolerance).all(axis=1)
        except Exception:
            return "cannot be run"
        is_off &= ~_is_tied(alone, X, found, expected)
        return f"differs on {is_off.mean():.2%} of the rows" if is_off[differs].any() else None

    def _steps_agree(self, steps: list[Any], types: InputTypes, X: Any, transformed: Any) -> bool:
        expected = transformed.toarray() if issparse(transformed) else to_array(transformed)
        pipeline = Pipeline([(f"step{i}", step) for i, step in enumerate(steps)])
        try:
            found = self._run_part(pipeline, types, X)[0]
            if is_text(expected):
                return np.array_equal(found, expected)
            return np.allclose(found, expected.astype(float), 1e-3, 1e-3, equal_nan=True)
        except Exception:
            return False

    def _run_part(self, part: Any, types: InputTypes, X: Any) -> list[Array]:
        arguments = {key: self.arguments.get(key) for key in _VOTER_ARGUMENTS}
        options = self.arguments.get("options") or {}
        by_model = {key: own for key, own in options.items() if not isinstance(key, str)}
        exported = to_onnx(part, initial_types=types, options=by_model, **arguments)
        return _run(exported, feed(exported, types, X))


def _run(exported: ModelProto, inputs: dict[str, Array]) -> list[Array]:
    options = SessionOptions()
    options.log_severity_level = _SILENT
    session = InferenceSession(exported.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, inputs)


def _other_labels(found: Answers, expected: Answers) -> Array:
    return (found.labels != expected.labels).reshape(len(expected.labels), -1).any(axis=1)


def _is_tied(alone: Vote, X: Any, found: Array, expected: Array) -> Array:
    """Mark the rows (n,) where a hard voter finds two votes, each (n, Q), equally probable.

    A voter that has a `decision_function` votes by that, and not by its probabilities.
    """
    model = alone.voters[0].model
    if alone.adapter.soft or hasattr(model, "decision_function"):
        return np.zeros(len(found), dtype=bool)
    shares = replace(alone.adapter, soft=True).vote(alone.voters[0], X)
    if alone.adapter.multilabel:
        return (np.abs((found - expected) * (shares - 0.5)) <= _FLOAT32_TIE).all(axis=1)
    return np.abs(((found - expected) * shares).sum(axis=1)) <= _FLOAT32_TIE


def _alone(vote: Vote, voter_index: int) -> Vote:
    """Make the vote whose probabilities are one voter's shares."""
    one = np.ones(1)
    rule = DecisionRule(one, thresholds=vote.rule.thresholds)
    return replace(vote.subset(np.array([voter_index])), prior=one, pool_rule=rule)


def _steps_before(model: Any) -> list[Any]:
    """List the transformers through which X goes on its way to the `final_step`."""
    model = thawed(model)
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
        return steps + _steps_before(model[-1])
    inner = getattr(model, "best_estimator_", None)
    return [] if inner is None else _steps_before(inner)
