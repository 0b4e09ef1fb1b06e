"""`margin="strength"` against the same program written directly in cvxpy."""

import numpy as np
import oracles
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mincq_multiclass import cbounds, learn_weights

pytestmark = pytest.mark.filterwarnings("error")


@settings(max_examples=50)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(10, 12), (80, 5)]),
    st.integers(2, 4),
    st.booleans(),
    st.sampled_from([0, 0.002, 0.5]),
    st.sampled_from([None, 0.3]),
    st.sampled_from(["auto", "auto", "CLARABEL", "OSQP"]),
)
def test_equals_cvxpy_and_bounds_the_risk(seed, shape, q, soft, alpha, cap, solver):
    n, k = shape
    votes, y = oracles.random_votes(seed, n, k, q, soft)
    rng = np.random.default_rng(seed)
    prior, weight = rng.uniform(0.1, 1, k), rng.random(n)
    assume((weight @ oracles.voter_margins(votes, y, q, q)).mean() > 0.1)
    weights, value = oracles.direct_strength_program(votes, y, q, alpha, prior, cap, weight)
    shared = {"sample_weight": weight, "n_classes": q}
    result = learn_weights(
        votes,
        y,
        margin="strength",
        alpha=alpha,
        prior=prior,
        max_weight=cap,
        solver=solver,
        **shared,
    )
    assert result.objective == pytest.approx(value, abs=1e-7)
    assert result.weights.max() <= (cap or 1)
    assert cbounds(votes, y, result.weights, **shared).risk <= result.objective + 1e-12
    if alpha and value > 1e-4:  # otherwise many weights can be optimal
        assert_allclose(result.weights, weights, atol=1e-3)


@pytest.mark.parametrize("soft", [False, True])
def test_chunks_stray_labels_and_voters_left_out(soft):
    votes, y = oracles.random_votes(0, 700, 6, 3, soft)
    y[:9] = 5
    weights, value = oracles.direct_strength_program(votes[:, 1:], y, 3, 0.01)
    many = np.tile(np.arange(700), 30)
    with pytest.warns(UserWarning, match="outside"):
        result = learn_weights(
            votes[many], y[many], margin="strength", alpha=0.01, prior=[0] + [1] * 5, n_classes=3
        )
    assert np.ptp(weights) > 0.1
    assert_allclose(result.weights, [0, *weights], atol=1e-5)
    assert result.objective == pytest.approx(value)


def test_ignores_omega_and_takes_alpha_from_the_omega_program():
    votes, y = oracles.random_votes(0, 1000, 500, skill=np.r_[0.95, np.full(499, 0.02)])
    result = learn_weights(votes, y, margin="strength", omega=1)
    assert (result.margin, result.omega) == ("strength", 2)
    assert result.alpha == learn_weights(votes, y).alpha < 0.002
    assert_array_equal(result.weights, learn_weights(votes, y, margin="strength").weights)
