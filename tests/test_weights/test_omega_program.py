"""`learn_weights` for the linear margins, against grids and cvxpy."""

import subprocess
import sys

import cvxpy
import numpy as np
import oracles
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear, nnls

from mincq_multiclass import VacuousBoundWarning, cbounds, learn_weights
from mincq_multiclass._weights import solvers

pytestmark = pytest.mark.filterwarnings("error")
SOLVERS = ["auto", "CLARABEL", "OSQP", "SCS"]


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("omega", [2, 3, 5])
@pytest.mark.parametrize("cap", [None, 0.4])
def test_no_grid_point_has_a_smaller_bound(soft, omega, cap):
    votes, y = oracles.random_votes(1, 200, 3, 3, soft, skill=[0.8, 0.6, 0.5])
    z = oracles.voter_margins(votes, y, 3, omega)
    on_grid = [oracles.cbound(z @ p) for p in oracles.simplex_grid(3, 100) if p.max() <= (cap or 1)]
    result = learn_weights(votes, y, omega=omega, alpha=0, max_weight=cap)
    assert 0.01 < result.objective < oracles.cbound(z.mean(axis=1)) - 1e-3
    assert min(on_grid) - 1e-3 < result.objective <= min(on_grid) + 1e-9
    bound = cbounds(votes, y, result.weights, omega=omega).omega_bound
    assert result.objective == pytest.approx(bound)


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.booleans(),
    st.sampled_from([0.002, 0.3, 20]),
    st.sampled_from([None, 0.3]),
    st.sampled_from(SOLVERS),
)
def test_equals_the_program_written_in_cvxpy(seed, soft, alpha, cap, solver):
    votes, y = oracles.random_votes(seed, 80, 5, 4, soft)
    rng = np.random.default_rng(seed)
    prior, weight = rng.uniform(0.1, 1, 5), rng.random(80)
    z = oracles.voter_margins(votes, y, 4, 4)
    assume((weight @ z).mean() > 0.1)
    weights, value = oracles.direct_program(z, weight / weight.sum(), alpha, prior, cap)
    result = learn_weights(
        votes, y, alpha=alpha, prior=prior, max_weight=cap, sample_weight=weight, solver=solver
    )
    assert_allclose(result.weights, weights, atol=1e-4)
    assert result.objective == pytest.approx(value, abs=1e-7)
    assert result.weights.max() <= (cap or 1)
    assert result.weights.sum() == pytest.approx(1, abs=1e-12)
    assert result.kkt_residual < 1e-6


@pytest.mark.parametrize("solver", SOLVERS[1:])
@pytest.mark.parametrize("extra", ["duplicate", "perfect", "wrong", "uniform", "opposite", "many"])
def test_nnls_and_cvxpy_agree_on_degenerate_pools(extra, solver, monkeypatch):
    votes, y = oracles.random_votes(2, 40, 4, 3, soft=True)
    added = {
        "duplicate": votes[:, [0, 0, 1]],
        "perfect": np.eye(3)[y][:, None],
        "wrong": np.eye(3)[(y + 1) % 3][:, None],
        "uniform": np.full((40, 1, 3), 1 / 3),
        "opposite": (1 - votes) / 2,
        "many": oracles.random_votes(3, 40, 60, 3, soft=True)[0],
    }[extra]
    votes = np.concatenate([votes, added], axis=1)
    named = learn_weights(votes, y, alpha=0, solver=solver)
    monkeypatch.setitem(sys.modules, "cvxpy", None)  # so that "auto" cannot fall back
    exact = learn_weights(votes, y, alpha=0)
    assert exact.kkt_residual < 1e-10
    assert named.objective == pytest.approx(exact.objective, abs=1e-7)
    for result in exact, named:
        bound = cbounds(votes, y, result.weights, omega=3).omega_bound
        assert bound == pytest.approx(exact.objective, abs=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_unused_voters_get_exactly_zero(solver):
    votes, y = oracles.random_votes(0, 500, 4, skill=[0.8, 0.7, 0, 0])
    votes[:, 2:] = np.where(votes[:, :2] == y[:, None], votes[:, 2:], (y[:, None] + 1) % 3)
    weights = learn_weights(votes, y, alpha=0, solver=solver).weights
    assert_array_equal(weights > 0, [True, True, False, False])


@pytest.mark.parametrize("alpha", [0, 0.002])
@pytest.mark.parametrize("case", ["regular", "duplicates", "few rows"])
def test_large_pools_equal_nnls_on_the_raw_margins(alpha, case, monkeypatch):
    n, k = 150 if case == "few rows" else 2000, 250
    votes, y = oracles.random_votes(0, n, k, skill=np.linspace(0, 1, k) ** 8 * 0.6)
    if case == "duplicates":
        votes[:, ::2] = votes[:, 1::2]
    z = oracles.voter_margins(votes, y, 3, 3)
    ridge = (alpha * np.mean(z**2) * k) ** 0.5 * (np.eye(k) - 1 / k)
    w, distance = nnls(np.vstack([z / n**0.5, ridge]), np.r_[np.full(n, n**-0.5), np.zeros(k)])
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    if case == "regular":
        monkeypatch.setattr(solvers, "nnls", None)  # the first try must do
    result = learn_weights(votes, y, alpha=alpha)
    assert result.objective == pytest.approx(distance**2, abs=1e-10)
    if case == "regular":
        assert 0 < np.count_nonzero(w) < k
        assert_array_equal(result.weights > 0, w > 0)
        assert_allclose(result.weights, w / w.sum(), atol=1e-10)


@pytest.mark.parametrize("fault", ["wrong answer", "error"])
def test_cvxpy_takes_over_when_nnls_fails(fault, monkeypatch):
    def broken(A, b, **options):
        if fault == "error":
            raise RuntimeError("Maximum number of iterations reached.")
        return np.ones(A.shape[1]), 0.0

    def solve(problem, solver, original=cvxpy.Problem.solve, **options):
        used.append(solver)
        return original(problem, solver=solver, **options)

    used, (votes, y) = [], oracles.random_votes(0)
    monkeypatch.setattr(cvxpy.Problem, "solve", solve)
    expected = learn_weights(votes, y, alpha=0).weights
    assert used == []
    assert np.count_nonzero(expected) > 1  # so that the best voter alone is not the answer
    monkeypatch.setattr(solvers, "nnls", broken)
    assert_allclose(learn_weights(votes, y, alpha=0).weights, expected, atol=1e-6)
    assert used == ["CLARABEL"]


def test_heavy_libraries_are_imported_only_when_needed():
    code = (
        "import sys, mincq_multiclass as m; m.learn_weights([[0, 1], [1, 1]], [0, 1]);"
        "print([name for name in ('cvxpy', 'matplotlib', 'dask', 'onnx') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_chunks_equal_the_normal_equations(soft, weighted):
    n = 150_000
    votes, y = oracles.random_votes(0, n, 8, 2, soft)
    weight = np.r_[np.zeros(n // 2), np.arange(n // 2)] if weighted else np.ones(n)
    z = oracles.as_shares(votes, 2)[np.arange(n), :, y] - 0.5
    w = np.linalg.lstsq(z * weight[:, None] ** 0.5, weight**0.5, rcond=None)[0]
    assert (w > 0).all()
    result = learn_weights(votes, y, alpha=0, sample_weight=weight if weighted else None)
    assert_allclose(result.weights, w / w.sum(), atol=1e-10)


def test_codes_are_checked_and_counted_in_every_chunk():
    votes, y = oracles.random_votes(0, 150_000, 8)
    votes[70_000, 0] = 6
    assert learn_weights(votes, y).omega == 7
    votes[-1, 0] = -1
    with pytest.raises(ValueError, match="negative"):
        learn_weights(votes, y, alpha=np.inf)


@pytest.mark.parametrize("margin", ["omega", "strength"])
def test_alpha_pulls_toward_the_prior(margin):
    votes, y = oracles.random_votes(0, 300)
    prior = np.array([0.1, 0, 0.3, 0.6])
    gaps = []
    for alpha in 0, 0.1, 10, 1e6, 1e30, np.inf:
        result = learn_weights(votes, y, margin=margin, alpha=alpha, prior=10 * prior)
        assert result.weights[1] == 0
        gaps.append(np.abs(result.weights - prior).sum())
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[0] > 0.1
    assert gaps[-2] < 1e-6
    assert (result.margin, result.omega, result.alpha) == ("prior", 2, np.inf)
    assert np.isnan(result.objective)


def test_one_good_voter_among_a_thousand_poor_ones_takes_the_weight():
    votes, y = oracles.random_votes(0, 3000, 1001, skill=np.r_[0.93, np.full(1000, 0.01)])
    result = learn_weights(votes[:2000], y[:2000])
    # The others keep some weight, as together they add about the same to every class.
    assert result.weights.argmax() == 0
    assert cbounds(votes[2000:], votes[2000:, 0], result.weights).risk < 0.01
    assert cbounds(votes[2000:], y[2000:], result.weights).risk < 0.07
    assert cbounds(votes[2000:], y[2000:]).risk > 0.3


def test_automatic_alpha_is_the_largest_that_costs_little():
    votes, y = oracles.random_votes(0, 1000, 500, skill=np.r_[0.95, np.full(499, 0.02)])

    def bound(alpha):
        return cbounds(votes, y, learn_weights(votes, y, alpha=alpha).weights, omega=3).omega_bound

    alpha = learn_weights(votes, y).alpha
    assert alpha in 0.002 / 2 ** np.arange(1, 11)
    assert bound(alpha) <= bound(0) + 0.02 < bound(2 * alpha)
    assert learn_weights(*oracles.random_votes(0)).alpha == 0.002


@pytest.mark.parametrize("solver", SOLVERS)
class TestStepDown:
    def test_to_the_number_of_classes(self, solver):
        votes, y = oracles.random_votes(0, 400, 3, 5, skill=[0.2, 0.25, 0.1])
        best = (votes == y[:, None]).mean(axis=0).max()
        with pytest.warns(VacuousBoundWarning, match=f"gives it {best:.3g}.*omega=5") as caught:
            result = learn_weights(votes, y, omega=2, solver=solver)
        assert [warning.filename for warning in caught] == [__file__]
        assert (result.margin, result.omega) == ("omega", 5)
        assert_allclose(result.weights, learn_weights(votes, y).weights, atol=1e-6)

    @pytest.mark.parametrize("margin", ["omega", "strength"])
    @pytest.mark.parametrize("share", [0.1, 1 / 3])
    def test_to_the_prior(self, solver, margin, share):
        votes, y = np.tile([share, share, 1 - 2 * share], (30, 2, 1)), np.arange(30) % 2
        with pytest.warns(VacuousBoundWarning, match="Keeping the prior"):
            result = learn_weights(votes, y, omega=2, margin=margin, prior=[1, 3], solver=solver)
        assert (result.margin, result.omega) == ("prior", 2)
        assert_allclose(result.weights, [0.25, 0.75])

    def test_when_the_cap_forces_poor_voters_in(self, solver):
        votes, y = oracles.random_votes(0, 400, 4, 5, skill=[0.7, 0.05, 0.05, 0.05])
        assert learn_weights(votes, y, omega=2, solver=solver).omega == 2
        with pytest.warns(VacuousBoundWarning, match="max_weight=0.3 forces"):
            assert learn_weights(votes, y, omega=2, max_weight=0.3, solver=solver).omega == 5

    @pytest.mark.parametrize(
        ("margin", "omega"), [("joint", 2), ("joint", 1.1), ("labelwise", 1.1)]
    )
    def test_to_labelwise_at_two(self, solver, margin, omega):
        votes, Y = oracles.random_label_votes(0, 100, 3, 10, flips=[0.2, 0.3, 0.25])
        reason = "labels wrong per row" if margin == "joint" else "mean share above 0.909"
        with pytest.warns(VacuousBoundWarning, match=reason):
            result = learn_weights(votes, Y, margin=margin, omega=omega, solver=solver)
        assert (result.margin, result.omega) == ("labelwise", 2)
        assert_allclose(result.weights, learn_weights(votes, Y).weights, atol=1e-6)

    @pytest.mark.parametrize("lead", [1e-4, 1e-7, 1e-10])
    @pytest.mark.parametrize("margin", ["omega", "strength"])
    def test_not_when_the_margin_is_barely_positive(self, solver, lead, margin):
        own = np.array([[0.9 + 2 * lead, 0.3], [0.1, 0.4]])
        votes = np.stack([own, 1 - own], axis=2)
        result = learn_weights(votes, [0, 0], alpha=0, margin=margin, solver=solver)
        assert result.margin == margin
        assert_allclose(result.weights, [1, 0], atol=1e-6)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("margin", ["labelwise", "joint"])
def test_multilabel_programs_equal_cvxpy_and_minimise_their_bound(soft, margin):
    votes, Y = oracles.random_label_votes(0, 150, 3, 2, soft, flips=[0.05, 0.08, 0.15])
    weight = np.random.default_rng(0).random(150)
    if margin == "joint":
        z = np.column_stack([oracles.definition_6(votes[:, j], Y) for j in range(3)])
        mass, figure = weight, "omega_bound"
    else:
        z = np.column_stack([(0.5 - abs(votes[:, j] - Y)).ravel() for j in range(3)])
        mass, figure = weight.repeat(2), "hamming_bound"
    for alpha in 0.1, 0:
        weights, value = oracles.direct_program(z, mass / mass.sum(), alpha)
        result = learn_weights(votes, Y, margin=margin, alpha=alpha, sample_weight=weight)
        assert_allclose(result.weights, weights, atol=1e-5)
        assert result.objective == pytest.approx(value)
    bounds = cbounds(votes, Y, result.weights, sample_weight=weight)
    assert getattr(bounds, figure) == pytest.approx(value)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_tightest_cap_gives_equal_weights(solver):
    votes, y = oracles.random_votes(0, k=3)
    assert_allclose(learn_weights(votes, y, max_weight=1 / 3, solver=solver).weights, 1 / 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_weight": 0.2}, "at least 1/4"),
        ({"max_weight": 0.3, "prior": [1, 1, 1, 0]}, "at least 1/3"),
        ({"max_weight": 0.3, "prior": [1, 1, 1, 7], "alpha": np.inf}, "largest weight, 0.7"),
        ({"max_weight": 50}, r"\(0, 1\]"),
        ({"alpha": -1}, "alpha must"),
        ({"alpha": np.nan}, "alpha must"),
        ({"margin": "joint"}, "'omega' or 'strength'"),
        ({"prior": [1, 1]}, "one value per voter"),
        ({"prior": [0, 0, 0, 0]}, "all zero"),
        ({"solver": "magic"}, "installed cvxpy solver"),
        ({"solver": "SCIPY"}, "SCIPY failed"),
    ],
)
def test_bad_settings_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        learn_weights(*oracles.random_votes(0), **options)


def test_margins_that_cancel_exactly_need_no_other_solver(monkeypatch):
    """As in a crowd, most of whose workers answer a single row."""
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    rng = np.random.default_rng(0)
    for _ in range(200):
        z = np.zeros((40, 100))
        z[rng.integers(40, size=100), np.arange(100)] = rng.choice([0.5, -0.5], 100)
        z[:, :5] = rng.choice([0.5, 0, -0.5], (40, 5), p=[0.5, 0.3, 0.2])
        program = solvers.Quadratic(z.T @ z / 40, z.mean(axis=0), cap=1.0)
        least = lsq_linear(z, np.ones(40), bounds=(0, 1e4), method="bvls").cost / 20
        assert 1 + program.value(program.solve("auto")) == pytest.approx(least, abs=1e-7)
