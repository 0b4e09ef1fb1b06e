"""The manual's recipe for checking that a certificate still holds, run as it is printed."""

import ast
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest

from mincq_multiclass import MinCqAnswerEnsemble
from mincq_multiclass._certify.holdout import holdout

PAGE = Path(__file__).parents[2] / "docs" / "certify.md"


@pytest.fixture(scope="module")
def recipe():
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))
    (function,) = (
        node for node in ast.parse(code).body if getattr(node, "name", "") == "has_drifted"
    )
    names = {"binomtest": binomtest}
    exec(ast.unparse(function), names)
    return names["has_drifted"]


@pytest.fixture(scope="module")
def has_drifted(recipe):
    """The recipe, for a vote that errs on the rows that are marked as wrong."""
    vote = SimpleNamespace(score=lambda X, wrong: 1 - np.mean(wrong))
    return lambda wrong, bound, **options: recipe(vote, None, wrong, bound, **options)


def has_alarm_in_a_year(check, rate, bound, rng, **options):
    return any(check(rng.random(300) < rate, bound, **options) for _ in range(12))


@pytest.mark.parametrize("n_checks", [12, 1], ids=["delta shared", "delta not shared"])
def test_false_alarms_stay_within_delta_even_at_the_bound(has_drifted, n_checks):
    rng = np.random.default_rng(0)
    alarms = [
        has_alarm_in_a_year(has_drifted, 0.1, 0.1, rng, n_checks=n_checks) for _ in range(400)
    ]
    assert (np.mean(alarms) <= 0.05) == (n_checks == 12)


def test_a_doubled_error_rate_is_noticed(has_drifted):
    rng = np.random.default_rng(0)
    bounds = [holdout(rng.random(2000) < 0.1, "zero-one", 0.05).risk_bound for _ in range(100)]
    assert np.mean([has_drifted(rng.random(300) < 0.2, bound) for bound in bounds]) > 0.8
    assert all(has_alarm_in_a_year(has_drifted, 0.2, bound, rng) for bound in bounds)


def test_a_batch_with_no_accepted_row_raises_no_alarm(has_drifted):
    assert not has_drifted([], 0.1)


def test_free_text_is_judged_by_the_ensembles_own_equality(recipe):
    y = np.arange(200)
    answers = np.column_stack([y, y]).astype(str)
    vote = MinCqAnswerEnsemble().fit(answers[:50], y[:50])
    assert not recipe(vote, answers[50:], y[50:], 0.1)
    assert recipe(vote, answers[50:], y[50:] + y[50:] % 2, 0.1)
    with pytest.raises(ValueError, match="No voter is ever right"):
        recipe(vote, answers[50:], y[50:] + 1, 0.1)
