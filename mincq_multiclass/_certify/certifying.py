"""`certify`: the choice of a method, one pass over the votes, and the certificate."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._io.classes import ClassCoding
from .._io.rows import as_rows
from .._messages import listed
from .._table.labelled import LabelledTable
from .._table.shares import true_share
from .._typing import Array
from .._validation import check_promise
from .._vote import Vote
from .._warnings import warn
from .certificates import Certificate
from .guard.checks import guarded_map
from .methods import METHODS, Evidence, Method, Request

# These losses depend on a row's true class, and only the holdout method bounds them.
_LOSSES_BY_CLASS = "balanced", "cost"


def certify(vote: Vote, X: Any, y: ArrayLike, method_name: str, request: Request) -> Certificate:
    """Certify the vote's risk on these rows. The names of the method and loss must be valid."""
    delta, max_risk = check_promise(request.delta, request.max_risk)
    request = replace(request, delta=delta, max_risk=max_risk)
    X = as_rows(X)
    vote = vote.admitting(X)
    method = _choose_method(vote, method_name, request)
    source = vote.read_labelled(X, y, voter_indices=method.voter_indices)
    unknown_labels = []
    if isinstance(vote.adapter.coding, ClassCoding) and (source.y < 0).any():
        unknown_labels = vote.adapter.coding.unknown_labels(y)
    if unknown_labels and request.loss == "cost":
        raise ValueError(
            f"y has the labels {listed(unknown_labels)}, which are not in classes_, so cost_matrix_"
            " has no cost for them. Fit with every label in classes, and its costs in decision."
        )
    if unknown_labels and request.loss == "zero-one":
        warn(
            f"y has the labels {listed(unknown_labels)}, which are not in classes_. Their"
            " rows count as errors, so mend any that are misspelt."
        )
    parts, doubt = guarded_map(
        vote.subset(method.voter_indices),
        source,
        partial(_examine, method),
        request.assume_fresh,
        method.needs_fresh_rows,
        _advice_for_fits_rows(vote) if method.needs_fresh_rows else "",
    )
    evidence = Evidence(
        losses=np.concatenate([part.losses for part in parts]),
        confidence=np.concatenate([part.confidence for part in parts]),
        means=np.sum([part.sums for part in parts], axis=0) / len(source.y),
        y=source.y,
        unknown_labels=unknown_labels,
    )
    return replace(method.certificate(evidence), doubt=doubt)


def _advice_for_fits_rows(vote: Vote) -> str:
    methods = "method='cover'"
    if not vote.adapter.multilabel:
        methods += ", 'gaussian', 'tandem' or 'cbound'"
    return (
        f"On the rows of fit, {methods} bounds the error rate, but only of the plain vote"
        " (calibration=None), and only if the voters came fitted and never saw those rows."
    )


def _choose_method(vote: Vote, name: str, request: Request) -> Method:
    """Make the method, and refuse what has no valid bound."""
    option = _holdout_option(request)
    overruled_by = vote.rule.overruling_setting
    has_whole_pool = np.count_nonzero(vote.prior) == vote.history.pool_size
    method = METHODS[name](vote, request)
    if method.needs_plain_vote and option:
        raise ValueError(
            f"method={name!r} has no bound for {option}. Use method='holdout', on fresh rows."
        )
    if method.needs_plain_vote and overruled_by:
        raise ValueError(
            f"method={name!r} bounds the plain weighted vote, but with {overruled_by} this"
            " model predicts otherwise. Use method='holdout', on fresh rows; or fit the plain vote,"
            " with calibration=None."
        )
    if method.needs_plain_vote and vote.history.prior_from_votes:
        raise ValueError(
            f"method={name!r} needs a prior that was fixed before the rows were seen, but fit"
            " learned it from the votes. Use method='holdout', on fresh rows; or fit on the"
            " labelled rows alone."
        )
    if method.needs_plain_vote and vote.weights[vote.prior == 0].any():
        raise ValueError(
            f"method={name!r} covers the voters that had a positive prior and a vote in fit, but"
            " weights_ now gives weight to another. Use method='holdout', on fresh rows."
        )
    if method.needs_whole_pool and not has_whole_pool:
        raise ValueError(
            f"method={name!r} needs the votes of the whole pool, and prune() or max_voters has"
            " dropped some, or some had no vote. Use method='cover', or method='holdout' on fresh"
            " rows."
        )
    return method


def _holdout_option(request: Request) -> str | None:
    """Name the option, if any, that only the holdout method has."""
    if request.max_risk is None:
        return f"loss={request.loss!r}" if request.loss in _LOSSES_BY_CLASS else None
    if request.loss in _LOSSES_BY_CLASS:
        raise ValueError(
            "max_risk bounds the overall error rate, and cannot be used with"
            f" loss={request.loss!r}. Use loss='zero-one' with it, or leave it out."
        )
    return "max_risk"


class _Findings(NamedTuple):
    losses: Array
    confidence: Array
    sums: Array


def _examine(method: Method, chunk: LabelledTable, called: LabelledTable) -> _Findings:
    """Compute each row's loss and confidence, (n,), and the method's own sums.

    `chunk` has the votes that the method reads, and `called` those that `predict` does.
    """
    rule = method.vote.rule
    loss = method.request.loss
    probabilities = rule.probabilities(called.table)
    decisions = rule.decide(probabilities)
    is_plain = rule.calibration is None and not rule.overruling_setting
    if is_plain and not _holdout_option(method.request):
        # A tie is an error, as in the C-bounds.
        losses = chunk.problem.vote_losses(probabilities, chunk.y, loss)
    elif loss == "cost":
        assert rule.costs is not None
        losses = rule.costs[chunk.y, decisions].astype(float)
    else:
        losses = chunk.problem.row_losses(decisions != chunk.y, loss)
    confidence = np.empty(0)
    if method.request.max_risk is not None:
        confidence = true_share(probabilities, decisions)
    return _Findings(losses, confidence, method.sums(chunk))
