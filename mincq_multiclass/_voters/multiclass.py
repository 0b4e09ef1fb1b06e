"""Multiclass voters. They are trained on the user's labels, and matched to classes by value."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from .._io.classes import ClassCoding, are_codes, kind_of
from .._io.frames import column_names, to_array
from .._io.keys import as_number
from .._io.names import in_label_order, pair_columns
from .._io.numbers import as_numbers
from .._io.pairing_check import check_pairing, favours_positions, rows_to_check
from .._io.rows import take
from .._io.vocabulary import Vocabulary
from .._messages import blame
from .._table.shares import normalise
from .._table.targets import Targets
from .._typing import Array
from .adapter import (
    FitParams,
    MinusOneIsNoClass,
    SampleWeightError,
    VoterAdapter,
    fit_model,
    nested_params,
)
from .label_params import param_naming_labels
from .voter import Voter


class MulticlassAdapter(VoterAdapter):
    coding: ClassCoding
    multilabel = False

    def with_voters(
        self, voters: list[Voter], X: Any, targets: Targets
    ) -> tuple[VoterAdapter, list[Voter]]:
        self.coding.check_two_classes()
        rows = rows_to_check(targets)
        sample = take(X, rows) if any(voter.frozen for voter in voters) else None
        voters = [self._matched(voter, sample, targets.y[rows]) for voter in voters]
        fitted = [voter for voter in voters if voter.frozen]
        coding = self.coding
        for voter in fitted:
            if voter.labels is None:
                self._check_minus_one(voter)
                coding = coding.with_classes(
                    _further_classes(voter, coding), f"Voter {voter.name!r}"
                )
        return replace(self, coding=coding), voters

    def check_pairings(self, voters: list[Voter], X: Any, targets: Targets) -> None:
        rows = rows_to_check(targets)
        remedy = "Use the labels of its classes_ in y, and for the columns of its probabilities."
        for voter in voters:
            is_by_position = voter.labels is not None or self.coding.y_in_codes
            if voter.frozen and (is_by_position or self._renames(voter, X)):
                shares = self.block(voter, take(X, rows)).shares()[:, 0]
                with blame(voter.name):
                    check_pairing(shares, targets.y[rows], self.coding.labels, remedy)

    def training_labels(self, y: Array) -> Array:
        return self.classes[y] if y.min() >= 0 else np.where(y < 0, -1, self.classes[y])

    def _matched(self, voter: Voter, X: Any, y: Array) -> Voter:
        """Pair a fitted voter's classes by position, if only they or only those of y are codes."""
        if not voter.frozen:
            return voter
        own = np.sort(own_classes(voter))
        n_classes = len(self.classes)
        as_labels = Vocabulary(self.classes).encode(own).astype(np.intp)
        as_labels[as_labels >= n_classes] = -1
        y_has_codes = are_codes(self.coding.labels, n_classes) and not self.coding.is_declared
        has_codes = y_has_codes or are_codes(own.tolist(), n_classes)
        if len(own) == n_classes and has_codes and (as_labels < 0).any():
            by_position = voter._replace(labels=self.classes)
            positions = replace(self, soft=False).vote(by_position, X)
            if (as_labels < 0).all() or favours_positions(as_labels[positions], positions, y):
                self.coding.check_sorted(f"The output of voter {voter.name!r}")
                return by_position
        if (as_labels < 0).all():
            raise ValueError(
                f"Voter {voter.name!r} shares no label with y: its classes are {own[:5]}"
                f" ({kind_of(own)}), and those of y are {self.classes[:5]}"
                f" ({kind_of(self.classes)})."
            )
        return voter

    def _renames(self, voter: Voter, X: Any) -> bool:
        """Tell whether the voter gives a frame whose columns are not just its classes."""
        if not (self.soft and hasattr(voter.model, "predict_proba")):
            return False
        with blame(voter.name):
            names = column_names(voter.model.predict_proba(take(X, slice(1))))
        return names is not None and set(names) != set(own_classes(voter).tolist())

    def _check_minus_one(self, voter: Voter) -> None:
        """Find out from a voter whose training rows may have had −1 whether that is a class."""
        lists_it = any(as_number(label) == -1 for label in own_classes(voter).tolist())
        if self.coding.may_skip_minus_one and not lists_it:
            raise MinusOneIsNoClass
        is_a_class = any(as_number(label) == -1 for label in self.coding.labels)
        if self.coding.skips_minus_one and lists_it and not is_a_class:
            raise ValueError(
                f"Voter {voter.name!r} has -1 among its classes_, while classes or another voter"
                " takes it for a row with no label. If it is a class, list it in classes. If not,"
                " wrap this voter in SelfTrainingClassifier, or leave out those rows."
            )

    def train(self, voter: Voter, X: Any, y: Array, params: FitParams, all_y: Array) -> Voter:
        present, codes = np.unique(y, return_inverse=True)
        labels = self.training_labels(present)
        if len(present) == 1:
            return Voter(voter.name, DummyClassifier().fit(codes, codes), labels=labels)
        model = clone(voter.model)
        absent = set(self.training_labels(np.unique(all_y)).tolist()) - set(labels.tolist())
        for key, weights in nested_params(model, "class_weight"):
            if absent and isinstance(weights, dict):
                model.set_params(**{key: {c: w for c, w in weights.items() if c not in absent}})
        try:
            fit_model(model, X, labels[codes], params)
        except (SampleWeightError, MemoryError):
            raise
        except Exception as error:
            are_own_codes = labels.dtype.kind == "i" and are_codes(labels.tolist(), len(labels))
            if are_own_codes or present[0] < 0:
                raise
            model = _fit_on_codes(voter.model, X, codes, params, labels, error)
            return Voter(voter.name, model, labels=labels)
        trained = Voter(voter.name, _with_classes(model, labels))
        if -1 in labels.tolist():
            self._check_minus_one(trained)
        return trained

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
        output = _in_class_order(predict_proba(X), known, voter)
        own = as_numbers(output, "The output of predict_proba")
        if own.shape[1:] != known.shape:
            raise ValueError(f"predict_proba gave shape {own.shape} for {len(known)} classes_.")
        if voter.labels is None and known.tolist() == self.classes.tolist():
            return normalise(own)
        shares = np.zeros((len(own), n_classes))
        shares[:, class_codes(self.classes, voter, known)] = own
        return normalise(shares)


def class_codes(classes: Array, voter: Voter, labels: Array) -> Array:
    """Find the position among the classes of each label that the voter gives."""
    known = classes if voter.labels is None else np.sort(voter.model.classes_)
    codes = Vocabulary(known).encode(labels)
    is_unknown = (codes < 0) | (codes >= len(known))
    if is_unknown.any():
        unknown = labels[is_unknown][:1].tolist()[0]
        what = "NaN" if unknown != unknown else repr(unknown)
        raise ValueError(f"It voted for {what}, which is not among the classes.")
    return codes if voter.labels is None else Vocabulary(classes).encode(voter.labels)[codes]


def _further_classes(voter: Voter, coding: ClassCoding) -> list[Hashable]:
    """List the voter's classes that y lacks. Those that it lists apart stay apart."""
    own = own_classes(voter)
    codes = Vocabulary(coding.classes).encode(own)
    is_shared = np.bincount(codes.clip(0))[codes] > 1
    is_exact = np.array([label in coding.labels for label in own.tolist()])
    return own[(codes >= len(coding.classes)) | (is_shared & ~is_exact)].tolist()


def _in_class_order(output: Any, known: Array, voter: Voter) -> Any:
    """Order a frame by the voter's classes, or by what they stand for if they are codes."""
    names = column_names(output)
    if names is not None and voter.labels is not None:
        meanings = voter.labels[np.argsort(np.argsort(known))].tolist()
        pairing = pair_columns(names, meanings)
        if pairing is not None and pairing.by != "position" and set(names) != set(known.tolist()):
            return in_label_order(output, meanings, "its output")
    return in_label_order(output, known.tolist(), "its output")


def own_classes(voter: Voter) -> Array:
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
