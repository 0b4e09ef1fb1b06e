"""Multiclass voters. They are trained on the user's labels, and matched to classes by value."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import column_or_1d

from .._frames import by_name, to_array
from .._theory.votes import normalise
from .._typing import Array
from .._validation import as_numbers
from .adapter import (
    ANSWERS_HINT,
    TAGS_HINT,
    FitParams,
    SampleWeightError,
    VoterAdapter,
    fit_model,
    nested_params,
    target_array,
)
from .declared import check_declared, refuse_undeclared, sorted_classes, warn_if_unsorted
from .label_params import param_naming_labels
from .labels import are_codes_for, find_codes, one_type, type_of, with_extra_labels
from .voter import Voter

# With more classes than this, most of them of one row, y is a column of identifiers.
_MANY_CLASSES = 1000
_MOSTLY = 0.9


class MulticlassAdapter(VoterAdapter):
    multilabel = False

    @classmethod
    def for_target(cls, y: ArrayLike, soft: bool) -> tuple[VoterAdapter, Array]:
        target = check_labels(y)
        classes = np.unique(target)
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes.tolist()[0]!r}; it needs at least 2."
                " If others can occur, list them all in classes."
            )
        return cls(classes, soft), target

    @classmethod
    def for_classes(cls, classes: object, y: ArrayLike, soft: bool) -> tuple[VoterAdapter, Array]:
        """As `for_target`, where the user has declared the classes."""
        declared = check_declared(classes)
        target = check_labels(y)
        return cls(sorted_classes(declared, target), soft, declared=declared), target

    def check_learnable(self, target: Array) -> None:
        if len(self.classes) <= _MANY_CLASSES:
            return
        counts = np.bincount(find_codes(self.classes, target))
        n_classes = np.count_nonzero(counts)
        alone = np.count_nonzero(counts == 1)
        if n_classes > _MANY_CLASSES and alone >= _MOSTLY * len(target):
            raise ValueError(
                f"y has {n_classes:,} classes, and {alone:,} of its {len(target):,} rows"
                " are alone in theirs, so no voter or calibration can learn them. Is y an ID"
                " column, or a regression target?" + ANSWERS_HINT
            )

    def with_voters(
        self, voters: list[Voter], X: Any, target: Array
    ) -> tuple[VoterAdapter, list[Voter]]:
        matched = []
        extras = []
        for voter in voters:
            if not voter.frozen:
                matched.append(voter)
                continue
            own = _own_classes(voter)
            if are_codes_for(own, self.classes, voter.name):
                warn_if_unsorted(self.declared, self.classes, f"the output of {voter.name!r}")
                matched.append(voter._replace(labels=self.classes))
                continue
            is_new = find_codes(self.classes, own) < 0
            if is_new.all():
                raise ValueError(
                    f"Voter {voter.name!r} shares no label with y: its classes are {own[:5]}"
                    f" ({type_of(own)}), and those of y are {self.classes[:5]}"
                    f" ({type_of(self.classes)})."
                )
            if self.declared:
                refuse_undeclared(own[is_new].tolist(), f"Voter {voter.name!r}")
            extras += own[is_new].tolist()
            matched.append(voter)
        return replace(self, classes=with_extra_labels(self.classes, extras)), matched

    def encode(self, y: ArrayLike) -> Array:
        target = check_labels(y)
        if type_of(target) != type_of(self.classes):
            raise ValueError(
                f"y holds {type_of(target)} ({target.dtype}), such as {target[:1].tolist()[0]!r},"
                f" but the model's classes are {type_of(self.classes)} ({self.classes.dtype}):"
                f" {self.classes[:5].tolist()}."
            )
        return find_codes(self.classes, target)

    def train(self, voter: Voter, X: Any, y: Array, params: FitParams, all_y: Array) -> Voter:
        present, codes = np.unique(y, return_inverse=True)
        labels = self.classes[present]
        if len(present) == 1:
            return Voter(voter.name, DummyClassifier().fit(codes, codes), labels=labels)
        model = clone(voter.model)
        absent = set(self.classes[np.setdiff1d(all_y, present)].tolist())
        for key, weights in nested_params(model, "class_weight"):
            if absent and isinstance(weights, dict):
                model.set_params(**{key: {c: w for c, w in weights.items() if c not in absent}})
        try:
            fit_model(model, X, self.classes[y], params)
        except (SampleWeightError, MemoryError):
            raise
        except Exception as error:
            if labels.dtype.kind == "i" and np.array_equal(labels, np.arange(len(labels))):
                raise
            model = _fit_on_codes(voter.model, X, codes, params, labels, error)
            return Voter(voter.name, model, labels=labels)
        return Voter(voter.name, _with_classes(model, labels))

    def _read(self, voter: Voter, X: Any) -> Array:
        model = voter.model
        n_classes = len(self.classes)
        predict_proba = getattr(model, "predict_proba", None) if self.soft else None
        if predict_proba is None:
            predicted = to_array(model.predict(X))
            if predicted.ndim == 0 or predicted.shape[1:] not in {(), (1,)}:
                raise ValueError(f"predict must give one label a row; got shape {predicted.shape}.")
            codes = class_codes(self.classes, voter, predicted.ravel())
            return (codes[:, None] == np.arange(n_classes)).astype(float) if self.soft else codes
        known = np.asarray(model.classes_)
        owner = f"the output of voter {voter.name!r}"
        meanings = None if voter.labels is None else voter.labels[known.astype(int)].tolist()
        output = by_name(predict_proba(X), known.tolist(), owner, meanings)
        own = as_numbers(output, "The output of predict_proba")
        if own.shape[1:] != known.shape:
            raise ValueError(f"predict_proba gave shape {own.shape} for {len(known)} classes_.")
        if voter.labels is None and known.tolist() == self.classes.tolist():
            return normalise(own)
        shares = np.zeros((len(own), n_classes))
        shares[:, class_codes(self.classes, voter, known)] = own
        return normalise(shares)


def class_codes(classes: Array, voter: Voter, labels: Array) -> Array:
    """The position among the classes of each label that the voter gives."""
    known = classes if voter.labels is None else np.arange(len(voter.labels))
    codes = find_codes(known, labels)
    if (codes < 0).any():
        stray = labels[codes < 0][:1].tolist()[0]
        what = "NaN" if stray != stray else repr(stray)
        raise ValueError(f"It voted for {what}, which is not among the classes.")
    return codes if voter.labels is None else find_codes(classes, voter.labels)[codes]


def check_labels(y: ArrayLike) -> Array:
    target = target_array(y)
    if target.ndim > 1 and target.shape[1:] != (1,):
        raise ValueError(
            f"y must have one class per row; got shape {target.shape}. For an indicator"
            " matrix, use MinCqMultiLabelClassifier." + TAGS_HINT + ANSWERS_HINT
        )
    target = target.toarray() if issparse(target) else target
    if target.dtype == object:
        target = one_type(target, keep_objects=not isinstance(y, list | tuple))
    if target.dtype.kind in "mM" and np.isnat(target).any():
        raise ValueError("y contains a missing value (NaT); every row needs a label.")
    if target.dtype.kind == "f":
        if not np.isfinite(target).all():
            raise ValueError("y contains NaN or infinity; every row needs a label.")
        if (target != np.floor(target)).any():
            raise ValueError(
                "Unknown label type: continuous. A classifier needs discrete classes in y."
                + ANSWERS_HINT
            )
    return column_or_1d(target, warn=True)


def _own_classes(voter: Voter) -> Array:
    own = getattr(voter.model, "classes_", None)
    if own is None or any(np.ndim(label) for label in own):
        raise ValueError(
            f"Voter {voter.name!r} needs classes_, one flat list of its labels, by which"
            " its votes are matched to classes."
        )
    return np.asarray(own)


def _with_classes(model: Any, labels: Array) -> Any:
    """Give a model that has just been trained the `classes_` that it failed to set."""
    if isinstance(model, Pipeline):
        _with_classes(model[-1], labels)
    elif getattr(model, "classes_", None) is None:
        model.classes_ = labels
    return model


def _fit_on_codes(
    template: Any, X: Any, codes: Array, params: FitParams, labels: Array, first: Exception
) -> Any:
    """Train a voter that failed on labels. Some, such as XGBoost, take only 0..K−1."""
    if name := param_naming_labels(template, params, labels):
        raise ValueError(
            f"{first} (It cannot be given codes instead, since its {name} must name classes by"
            f" their labels in y, {labels[:5].tolist()}. If it takes only 0, 1, ..., encode y"
            " with LabelEncoder.)"
        ) from first
    try:
        return _with_classes(fit_model(clone(template), X, codes, params), np.arange(len(labels)))
    except SampleWeightError:
        raise
    except Exception as second:
        if str(second) != str(first):
            also = f"\nOn the codes 0, 1, ... it failed too: {type(second).__name__}: {second}"
            first.args = (f"{first}{also}", *first.args[1:])
        raise first from second
