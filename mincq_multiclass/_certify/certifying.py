"""`certify`: the choice of a method, one pass over the votes, and the certificate."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._learning.rule import DecisionRule
from .._theory import holdout
from .._theory.certificates import Certificate
from .._theory.risk_bounds import RiskBound, row_losses, vote_losses
from .._theory.sources import Chunk
from .._typing import Array
from .._validation import check_probability
from .._voters.multiclass import check_labels
from .._voters.rows import as_rows
from .guard import checks as guard

# With more voters than this, the Gaussian bound is tighter than the cover bound.
_LARGE_POOL = 20


def certify(
    model: Any, X: Any, y: Any, method: str, delta: float, loss: str, max_risk: float | None = None
) -> Certificate:
    """`model` is either classifier. Its `method` and `loss` are valid names."""
    delta = check_probability(delta, "delta is the probability that the certificate fails")
    if max_risk is not None:
        max_risk = check_probability(max_risk, "max_risk is the error rate to certify")
    X = as_rows(X)
    rule = model._rule()
    called = model._called()
    method = _method(model, rule, method, loss, max_risk)
    read = np.flatnonzero(model._prior) if method == "gaussian" else called
    source = model._votes(X, y, voters=read)
    among = np.searchsorted(read, called)
    doubt = guard.check_rows(model, source.select(among), method)

    bound = watch = None
    if method != "holdout":
        counts = model._pool_size, model._n_chosen
        bound = RiskBound(method, loss, delta, model.weights_[read], model._prior[read], *counts)
    if model._seen is not None:
        watch = guard.VoterWatch(model._seen, model._voters(called), rule.weights)
    # The plain vote's certificates count a tie as an error, as its C-bounds do.
    plain = rule.calibration is None and rule.cuts_at_half
    ties_err = plain and loss != "balanced" and max_risk is None
    picked = among if len(read) > len(called) else None
    examine = partial(_examine, rule, picked, loss, ties_err, bound, watch)
    width = 2 * source.n_voters * source.n_outputs + rule.width(source.n_outputs)
    losses = []
    confidence = []
    sums = np.zeros(())
    conduct = None
    for found in source.map(examine, width):
        losses.append(found.losses)
        confidence.append(found.confidence)
        sums = sums + found.sums
        conduct = found.conduct if conduct is None else conduct.merged(found.conduct)

    wrong = np.concatenate(losses)
    n = len(source.y)
    if bound is not None:
        risk_bound = bound.bound(sums / n, n)
        risk = float(wrong.mean())
        certificate = Certificate(risk_bound, risk, method, delta, n, loss)
    elif max_risk is not None:
        certificate = holdout.with_abstention(wrong, np.concatenate(confidence), max_risk, delta)
    elif loss == "balanced":
        unknown = np.unique(check_labels(y)[source.y < 0]).tolist()
        certificate = holdout.by_class(wrong, source.y, model.classes_.tolist(), unknown, delta)
    else:
        certificate = holdout.holdout(wrong, loss, delta)
    if watch and conduct and not doubt:
        doubt = watch.doubt(conduct, n)
    if doubt:
        guard.warn_of(doubt)
    return replace(certificate, doubt=doubt)


def _method(model: Any, rule: DecisionRule, method: str, loss: str, max_risk: float | None) -> str:
    """Resolve "auto", and refuse what has no valid bound."""
    if max_risk is not None and loss == "balanced":
        raise ValueError(
            "max_risk bounds the overall error rate, and cannot be used with loss='balanced'."
            " Use loss='zero-one' with it, or leave it out."
        )
    option = "max_risk" if max_risk is not None else "loss='balanced'" * (loss == "balanced")
    whole_pool = np.count_nonzero(model._prior) == model._pool_size
    if method == "auto":
        if model._trained_a_voter or option or rule.departure():
            return "holdout"
        large = whole_pool and model._pool_size > _LARGE_POOL and loss == "zero-one"
        return "gaussian" if large else "cover"
    if method != "holdout" and option:
        raise ValueError(
            f"method={method!r} has no bound for {option}. Use method='holdout', on fresh rows."
        )
    if method != "holdout" and rule.departure():
        raise ValueError(
            f"method={method!r} bounds the plain weighted vote, but with {rule.departure()} this"
            " model predicts otherwise. Use method='holdout', on fresh rows."
        )
    if method == "gaussian" and not whole_pool:
        raise ValueError(
            "method='gaussian' needs the votes of the whole pool, and prune() or max_voters has"
            " dropped some. Use method='cover', or method='holdout' on fresh rows."
        )
    return method


class _Findings(NamedTuple):
    losses: Array
    confidence: Array
    sums: Array
    conduct: Any


def _examine(
    rule: DecisionRule,
    called: Array | None,
    loss: str,
    ties_err: bool,
    bound: RiskBound | None,
    watch: guard.VoterWatch | None,
    chunk: Chunk,
) -> _Findings:
    """`called` picks the rule's voters, where the chunk has more."""
    chunk = replace(chunk, blocks=[chunk.block()])
    sums = np.zeros(()) if bound is None else bound.sums(chunk)
    if called is not None:
        chunk = replace(chunk, blocks=[chunk.block()[:, called]])
    shares = rule.probabilities(chunk)
    if ties_err:
        losses = vote_losses(shares, chunk.y, loss)
    else:
        losses = row_losses(rule.decide(shares) != chunk.y, loss)
    return _Findings(losses, shares.max(axis=1), sums, watch and watch.observe(chunk))
