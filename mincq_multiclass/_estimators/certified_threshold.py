"""A classifier whose recall and precision are certified."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._certify.certificates import FlagCertificate
from .._certify.flags import certified_flags, check_targets
from .._certify.guard.checks import check_foreign_rows, guarded_map
from .._decision.flags import ClassFlags, FlagRule, LabelFlags
from .._decision.rule import DecisionRule
from .._docstrings import documented
from .._io.labels import LabelCoding
from .._io.pairing_check import check_pairing, rows_to_check
from .._io.rows import as_rows, in_fit_order
from .._io.targets import targets_by_position
from .._messages import blame
from .._table.labelled import LabelledTable
from .._table.targets import Targets
from .._typing import Array
from .._validation import check_probability
from .._voters.adapter import VoterAdapter
from .._voters.multiclass import MulticlassAdapter
from .._voters.multilabel import MultiLabelAdapter
from .._voters.voter import Voter, final_input, final_step
from .fitted import vote_of
from .foreign import adapter_for, check_has_probabilities, foreign_vote
from .record import coding_fields, saved_coding
from .wrapper import FittedWrapper, accuracy, snapshot

Target = float | Mapping[Hashable, float] | None


class _Kind(NamedTuple):
    """What differs between multiclass and multi-label data."""

    adapter_type: type[VoterAdapter]
    rule_type: type[FlagRule]

    @classmethod
    def of(cls, multilabel: bool) -> "_Kind":
        if multilabel:
            return cls(MultiLabelAdapter, LabelFlags)
        return cls(MulticlassAdapter, ClassFlags)


@documented
class CertifiedThresholdClassifier(FittedWrapper):
    """Thresholds on a fitted model's probabilities that promise a recall, a precision, or both.

    A row is *flagged* for a class if its probability passes either threshold of that class. With
    probability 1 − `delta`, all the promises hold together on future rows: the flags reach the
    recall, and the rows above the precision threshold reach the precision.

    For multi-label data, or with one class named, `predict` keeps the recall, and its flags that
    need no review keep the precision. With several classes named, use `predict_set`.

    Parameters
    ----------
    estimator : classifier
        A fitted model with `predict_proba`, usually a vote or a pipeline that ends in one. It is
        never trained or changed, and clones share it. `fit` keeps a copy.
    min_recall : float or dict, default=None
        The share of a class's rows that must be flagged, as a dict by label (multi-label: by
        column name or position). One number means every class or label. With two classes it means
        the positive one, and needs the labels 0 and 1, -1 and 1, or booleans.
    min_precision : float or dict, default=None
        The share of the flags that must be right, in the same form.
    {delta}
    {assume_fresh}

    Attributes
    ----------
    recall_thresholds_ : ndarray of shape (n_classes,)
        A probability of at least this, less a small allowance for rounding, is flagged. It is NaN
        where no recall was asked for, and −∞ where the rows were too few.
    precision_thresholds_ : ndarray of shape (n_classes,)
        A probability above this is flagged, and needs no review. It is NaN where no precision was
        asked for, and ∞ where none could be certified.
    certificate_ : object
        It prints the promises as one sentence. It has `min_recall` and `min_precision`, as dicts
        by label, and `delta`, `n_samples` and `doubt`, as a `Certificate` has.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. Multi-label: the numbers of the labels, from 0.
    {columns}

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from mincq_multiclass import CertifiedThresholdClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = GaussianNB().fit(X[::2], y[::2])
    >>> screen = CertifiedThresholdClassifier(model, min_recall={0: 0.9}).fit(X[1::2], y[1::2])
    >>> screen.certificate_
    With 95% confidence, predict finds at least 90% of the rows of 0 (from 284 rows).
    """

    _coding: dict[str, Any]  # with the label names of y, where the model has none of its own
    _recall_is_tied: Array
    certificate_: FlagCertificate

    def __init__(
        self,
        estimator: Any,
        *,
        min_recall: Target = None,
        min_precision: Target = None,
        delta: float = 0.05,
        assume_fresh: bool = False,
    ) -> None:
        self.estimator = estimator
        self.min_recall = min_recall
        self.min_precision = min_precision
        self.delta = delta
        self.assume_fresh = assume_fresh

    @documented
    def fit(self, X: Any, y: ArrayLike) -> "CertifiedThresholdClassifier":
        """Find the thresholds, on independent rows that played no part in the model.

        Rows that a vote seems to have seen are refused, as in `certify`. Of any other model, only
        the training rows of a tree, a forest or a booster can be recognised.

        Parameters
        ----------
        {X}
        {y}

        Returns
        -------
        self : object
            The fitted classifier.
        """
        delta = check_probability(self.delta, "delta is the probability that a promise fails")
        check_has_probabilities(self.estimator, "Certified thresholds")
        X = as_rows(X)
        model = snapshot(self.estimator)
        vote = vote_of(model)
        adapter = adapter_for(model, y) if vote is None else vote.adapter
        multilabel = adapter.multilabel
        if vote is not None and isinstance(adapter.coding, LabelCoding):
            adapter = replace(adapter, coding=adapter.coding.named_like(y))
        labels = adapter.coding.labels
        targets = partial(check_targets, labels=labels, multilabel=multilabel)
        recalls = targets(self.min_recall, "min_recall")
        precisions = targets(self.min_precision, "min_precision")
        if not (recalls or precisions):
            raise ValueError("There is nothing to certify. Set min_recall or min_precision.")

        if vote is None:
            truth = targets_by_position(adapter.coding, X, y).y
            probabilities = foreign_vote(model, adapter, X)
            voter = Voter(type(final_step(model)).__name__, model)
            doubt = check_foreign_rows(voter, X, probabilities, truth, self.assume_fresh)
        else:
            inputs = final_input(model, X)
            vote = vote.admitting(inputs)
            source = replace(vote, adapter=adapter).read_labelled(inputs, y)
            examine = partial(_probabilities, vote.rule)
            parts, doubt = guarded_map(vote, source, examine, self.assume_fresh)
            truth = source.y
            probabilities = np.concatenate(parts)
        if not multilabel:
            truth = truth[:, None] == np.arange(len(labels))
        elif vote is None or adapter.coding.names != vote.adapter.coding.names:
            rows = rows_to_check(Targets(truth))
            remedy = "Give the columns of y the order in which the model was trained on them."
            with blame(type(model).__name__):
                check_pairing(probabilities[rows], truth[rows], labels, remedy)

        rule_type = _Kind.of(multilabel).rule_type
        rule = certified_flags(rule_type, probabilities, truth, labels, recalls, precisions, delta)
        certificate = FlagCertificate(
            min_recall={labels[c]: target for c, target in recalls.items()},
            min_precision={labels[c]: target for c, target in precisions.items()},
            delta=delta,
            n_samples=len(truth),
            doubt=doubt,
            multilabel=multilabel,
            never_sure=tuple(labels[c] for c in precisions if rule.precision_thresholds[c] > 1),
        )
        state = {
            "recall_thresholds_": rule.recall_thresholds,
            "precision_thresholds_": rule.precision_thresholds,
            "certificate_": certificate,
            "classes_": adapter.classes,
            "_model": model,
            "_recall_is_tied": rule.recall_is_tied,
            "_coding": coding_fields(adapter.coding),
        }
        self._store(X, state)
        return self

    @documented
    def predict_proba(self, X: Any) -> Array:
        """Return the model's probabilities.

        Parameters
        ----------
        {X}

        Returns
        -------
        probabilities : ndarray of shape (n_rows, n_classes) or (n_rows, n_labels)
            The probabilities, in the order of `classes_`.
        """
        adapter = self._adapter()
        if vote := vote_of(self._model):
            return vote.probabilities(final_input(self._model, as_rows(X)))
        return self._foreign_vote(adapter, as_rows(X))

    @documented
    def predict(self, X: Any) -> Array:
        """Return the most probable flagged class, or for multi-label data the flags.

        A row with no flag gets the most probable class that has no target, or of all if all have
        one. A label with no target gets the model's own decision.

        Parameters
        ----------
        {X}

        Returns
        -------
        y : ndarray of shape (n_rows,) or (n_rows, n_labels)
            Labels from `classes_`, or a matrix that is coded as the model's is.
        """
        decisions = self._decisions(X)
        return self._adapter().coding.decode(decisions)

    @documented
    def predict_set(self, X: Any) -> Array:
        """Return every flag. The recall is promised for these.

        Parameters
        ----------
        {X}

        Returns
        -------
        flags : ndarray of bool, of shape (n_rows, n_classes) or (n_rows, n_labels)
            A class or label with no target is in the set where `predict` gives it.
        """
        X = as_rows(X)
        probabilities = self.predict_proba(X)
        return self._rule().sets(probabilities, partial(self._own_decisions, X, probabilities))

    @documented
    def needs_review(self, X: Any) -> Array:
        """Say which predictions a person should look at.

        These are the flags that are short of their precision threshold; and a multiclass row with
        several flags, or with none although every class has a target.

        Parameters
        ----------
        {X}

        Returns
        -------
        review : ndarray of bool
            It has the shape of `predict`.
        """
        probabilities = self.predict_proba(X)
        return self._rule().to_review(probabilities)

    @documented
    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict`. Multi-label: the share of rows with every label right.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}

        Returns
        -------
        score : float
            The accuracy.
        """
        X = as_rows(X)
        coding = self._adapter().coding
        vote = vote_of(self._model)
        read_targets = targets_by_position if vote is None else vote.reader.targets
        return accuracy(self._decisions(X), read_targets(coding, X, y, sample_weight))

    def _foreign_vote(self, adapter: VoterAdapter, X: Any) -> Array:
        X = in_fit_order(X, getattr(self, "feature_names_in_", None))
        return foreign_vote(self._model, adapter, X)

    def _kind(self) -> _Kind:
        return _Kind.of(self.certificate_.multilabel)

    def _rule(self) -> FlagRule:
        rule_type = self._kind().rule_type
        return rule_type(self.recall_thresholds_, self.precision_thresholds_, self._recall_is_tied)

    def _adapter(self) -> VoterAdapter:
        self._check_fitted()
        coding = saved_coding(self.classes_, self._coding, self.certificate_.multilabel)
        return self._kind().adapter_type(coding, soft=True)

    def _decisions(self, X: Any) -> Array:
        X = as_rows(X)
        probabilities = self.predict_proba(X)
        return self._rule().decisions(probabilities, partial(self._own_decisions, X, probabilities))

    def _own_decisions(self, X: Any, probabilities: Array) -> Array:
        if vote := vote_of(self._model):
            return vote.rule.decide(probabilities)
        return self._foreign_vote(replace(self._adapter(), soft=False), X)


def _probabilities(rule: DecisionRule, _: LabelledTable, called: LabelledTable) -> Array:
    return rule.probabilities(called.table)
