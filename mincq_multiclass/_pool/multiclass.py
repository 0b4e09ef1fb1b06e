"""Multiclass voters. They are trained on the user's labels, and matched to classes by value."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import column_or_1d

from .._chunks import Array
from .._theory.votes import checked_shares
from .._validation import as_numbers
from .adapter import TAGS_HINT, Task, fit_model, nested_params, target_array
from .voters import Voter


class MulticlassTask(Task):
    @staticmethod
    def check_target(y: Any) -> Array:
        target = target_array(y)
        if target.ndim > 1 and target.shape[1:] != (1,):
            raise ValueError(
                f"y must have one class per row; got shape {target.shape}. For an indicator"
                " matrix, use MinCqMultiLabelClassifier." + TAGS_HINT
            )
        if target.dtype == object:
            target = _one_type(target, keep_objects=not isinstance(y, list | tuple))
        if target.dtype.kind == "f":
            if not np.isfinite(target).all():
                raise ValueError("y contains NaN or infinity; every row needs a label.")
            if (target != np.floor(target)).any():
                raise ValueError(
                    "Unknown label type: continuous. A classifier needs discrete classes in y."
                )
        return column_or_1d(target, warn=True)

    @staticmethod
    def find_classes(target: Array, frozen: list[Voter], X: Any) -> Array:
        classes = np.unique(target)
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; it needs at least 2.")
        extras = []
        for voter in frozen:
            own = getattr(voter.model, "classes_", None)
            if own is None or any(np.ndim(label) for label in own):
                raise ValueError(
                    f"Voter {voter.name!r} needs classes_, one flat list of its labels, by which"
                    " its votes are matched to classes."
                )
            own = np.asarray(own)
            new = find_codes(classes, own) < 0
            if new.all():
                raise ValueError(
                    f"Voter {voter.name!r} shares no label with y: its classes are {own[:5]},"
                    f" and those of y are {classes[:5]}."
                )
            extras += own[new].tolist()
        if not extras:
            return classes
        union = np.unique(np.concatenate([classes, extras]))
        same_type = union.astype(classes.dtype)
        return same_type if np.array_equal(same_type, union) else union

    def encode(self, target: Array) -> Array:
        return find_codes(self.classes, target)

    def train(self, voter: Voter, X: Any, y: Array, params: dict[str, Any], all_y: Array) -> Voter:
        present, codes = np.unique(y, return_inverse=True)
        labels = self.classes[present]
        if len(present) == 1:
            return Voter(voter.name, DummyClassifier().fit(X, codes), labels=labels)
        model = clone(voter.model)
        absent = set(self.classes[np.setdiff1d(all_y, present)].tolist())
        for key, weights in nested_params(model, "class_weight"):
            if absent and isinstance(weights, dict):
                model.set_params(**{key: {c: w for c, w in weights.items() if c not in absent}})
        try:
            return Voter(voter.name, fit_model(model, X, self.classes[y], params))
        except ValueError as error:
            # Some voters, such as XGBoost, take only the labels 0..K−1. But codes would silently
            # change the meaning of a parameter that names labels.
            if naming := next(_params_naming_labels(model), None):
                raise ValueError(
                    f"{error} (Its {naming} must name classes by their labels in y,"
                    f" {labels[:5].tolist()}, and not by codes.)"
                ) from error
            if labels.dtype.kind != "i" or not np.array_equal(labels, np.arange(len(labels))):
                with suppress(Exception):
                    model = fit_model(clone(voter.model), X, codes, params)
                    return Voter(voter.name, model, labels=labels)
            raise

    def _read(self, voter: Voter, X: Any) -> Array:
        model, n_classes = voter.model, len(self.classes)
        if not (self.soft and hasattr(model, "predict_proba")):
            predicted = np.asarray(model.predict(X))
            if predicted.ndim == 0 or predicted.shape[1:] not in {(), (1,)}:
                raise ValueError(f"predict must give one label a row; got shape {predicted.shape}.")
            codes = self._codes(voter, predicted.ravel())
            return (codes[:, None] == np.arange(n_classes)).astype(float) if self.soft else codes
        columns = self._codes(voter, np.asarray(model.classes_))
        own = as_numbers(model.predict_proba(X), "The output of predict_proba")
        if own.shape[1:] != columns.shape:
            raise ValueError(f"predict_proba gave shape {own.shape} for {len(columns)} classes_.")
        own = checked_shares(own)
        if np.array_equal(columns, np.arange(n_classes)):
            return own
        shares = np.zeros((len(own), n_classes))
        shares[:, columns] = own
        return shares

    def _codes(self, voter: Voter, labels: Array) -> Array:
        if voter.labels is not None:
            return find_codes(self.classes, voter.labels)[labels.astype(np.intp)]
        codes = find_codes(self.classes, labels)
        if (codes < 0).any():
            stray = labels[codes < 0][:1].tolist()[0]
            what = "NaN" if stray != stray else repr(stray)
            raise ValueError(f"It voted for {what}, which is not among the classes.")
        return codes


def find_codes(classes: Array, labels: Array) -> Array:
    """The position of each label among the sorted classes, or -1. Labels match by value."""
    kinds = {classes.dtype.kind, labels.dtype.kind}
    if kinds == {"i"} and classes[0] == 0 and classes[-1] == len(classes) - 1:
        return np.where((labels >= 0) & (labels < len(classes)), labels, -1).astype(np.intp)
    if kinds <= set("biuf") or kinds in ({"U"}, {"M"}):
        codes = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
        return np.where(classes[codes] == labels, codes, -1)
    position = {label: code for code, label in enumerate(classes.tolist())}
    return np.array([position.get(label, -1) for label in labels.tolist()], dtype=np.intp)


def _one_type(target: Array, keep_objects: bool) -> Array:
    """Turn an array of objects into one of numbers, or check that it is all text."""
    kinds = set(map(type, target.flat))
    if all(issubclass(kind, str) for kind in kinds):
        return target if keep_objects else target.astype(str)
    if all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        return np.array(target.tolist())
    # Missing values are None, or unequal to themselves: NaN, and pandas' NA and NaT.
    if any(label is None or str(label == label) != "True" for label in target.flat):
        raise ValueError("y contains a missing value (NaN or None); every row needs a label.")
    raise ValueError(
        "Unknown label type: y must hold only strings or only numbers;"
        f" got {sorted(kind.__name__ for kind in kinds)}."
    )


def _params_naming_labels(value: Any, key: str = "") -> Iterator[str]:
    """Yield the parameters whose values are labels: at any depth, a search's grid included."""
    name = key.rpartition("__")[2]
    if isinstance(value, list | tuple):
        for item in value:
            yield from _params_naming_labels(item, key)
    elif (name == "class_weight" and isinstance(value, dict)) or (
        name == "constant" and value is not None
    ):
        yield name
    elif isinstance(value, dict):
        for inner_key, item in value.items():
            yield from _params_naming_labels(item, str(inner_key))
    elif hasattr(value, "get_params") and not isinstance(value, type | FrozenEstimator):
        yield from _params_naming_labels(value.get_params(deep=False))
