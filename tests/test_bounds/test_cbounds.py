"""`cbounds` against the papers' definitions and theorems."""

import dataclasses

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mincq_multiclass import cbounds, learn_weights
from mincq_multiclass._table.problems import MULTILABEL

seeds = st.integers(0, 2**32 - 1)
omegas = st.sampled_from([1, 1.5, 2, 3, 7.5])


def draw_weights(seed, size):
    """Small whole numbers, which give zeros and exact ties."""
    weights = np.random.default_rng(seed).integers(3, size=size).astype(float)
    weights[0] += 1
    return weights


@given(seeds, st.integers(1, 40), st.integers(1, 6), st.integers(2, 5), st.booleans(), omegas)
def test_multiclass_bounds_equal_the_definitions_and_obey_the_theorems(seed, n, k, q, soft, omega):
    votes, y = oracles.random_votes(seed, n, k, q, soft)
    rho, weight = draw_weights(seed, k), draw_weights(seed + 1, n) if seed % 2 else None
    V = oracles.weighted_vote(oracles.as_shares(votes, q), rho / rho.sum())

    def at(omega):
        return cbounds(votes, y, rho, omega=omega, sample_weight=weight, n_classes=q)

    bounds, literal = at(omega), oracles.multiclass_bounds(V, y, omega, weight)
    assert bounds.as_dict() == pytest.approx(literal, abs=1e-9)
    assert at(q).omega_loss - 1e-12 <= bounds.risk <= at(2).omega_loss + 1e-12  # Theorem 2
    for figures in bounds.as_dict(), literal:
        assert figures["risk"] <= figures["margin_bound"] + 1e-12  # Theorem 3
        assert figures["risk"] <= figures["strength_bound"] + 1e-12  # Theorem 4
        assert figures["omega_loss"] <= figures["omega_bound"] + 1e-12  # Theorem 5
        assert figures["risk"] <= figures["best"] + 1e-12


@given(seeds, st.booleans())
def test_two_classes_give_the_binary_cbound(seed, soft):
    votes, y = oracles.random_votes(seed, q=2, soft=soft)
    rho = np.random.default_rng(seed).dirichlet(np.ones(4))
    signed = oracles.as_shares(votes, 2) @ [-1, 1]
    theorem_1 = oracles.cbound((2 * y - 1) * (signed @ rho))
    bounds = cbounds(votes, y, rho)
    assert_allclose([bounds.margin_bound, bounds.omega_bound], theorem_1, atol=1e-12)


@given(seeds, st.integers(1, 25), st.integers(1, 5), st.integers(1, 5), st.booleans(), omegas)
def test_multilabel_bounds_equal_the_definitions_and_bound_their_risks(seed, n, k, L, soft, omega):
    votes, Y = oracles.random_label_votes(seed, n, k, L, soft)
    rho, weight = draw_weights(seed, k), draw_weights(seed + 1, n) if seed % 2 else None
    V = oracles.weighted_vote(votes, rho / rho.sum())
    assert_allclose(MULTILABEL.margin(V, Y == 1), oracles.definition_5(V, Y), atol=1e-11)
    assert_allclose(
        MULTILABEL.omega_margin(V, Y == 1, 2), oracles.definition_6(V, Y, seed % L), atol=1e-11
    )
    bounds = cbounds(votes, Y, rho, omega=omega, sample_weight=weight)
    literal = oracles.multilabel_bounds(V, Y, omega, weight)
    assert bounds.as_dict() == pytest.approx(literal, abs=1e-9)
    for figures in bounds.as_dict(), literal:
        assert figures["risk"] - 1e-12 <= figures["best"] <= figures["margin_bound"]
        assert figures["omega_loss"] <= figures["omega_bound"] + 1e-12
        assert figures["hamming_risk"] <= figures["hamming_bound"] + 1e-12
        assert omega > 2 or figures["risk"] <= figures["omega_loss"] + 1e-12


def test_a_perfect_voter_has_a_positive_joint_margin():
    Y = np.array([[1, 0, 1], [0, 0, 0]])
    assert_allclose(MULTILABEL.omega_margin(Y.astype(float), Y == 1, 2), 0.25)
    assert cbounds(Y[:, None], Y).omega_bound == 0


@pytest.mark.parametrize("soft", [False, True])
def test_many_chunks_add_up(soft):
    votes, y = oracles.random_votes(0, n=3000, k=200, q=4, soft=soft)
    weight = np.r_[np.zeros(1500), np.random.default_rng(0).random(1500)]
    literal = oracles.multiclass_bounds(oracles.as_shares(votes, 4).mean(axis=1), y, 3, weight)
    assert cbounds(votes, y, omega=3, sample_weight=weight).as_dict() == pytest.approx(literal)


def test_a_tie_up_to_rounding_is_an_error():
    assert 0.1 + 0.2 > 0.3
    for votes, y in ([[1, 1, 0]], [1]), ([[[1], [1], [0]]], [[1]]):
        bounds = cbounds(votes, y, [0.1, 0.2, 0.3])
        assert bounds.risk == bounds.omega_loss == bounds.best == 1


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("stray", [-1, 3, 257])
def test_a_label_that_is_no_class_is_an_error(soft, stray):
    votes, y = oracles.random_votes(0, soft=soft)
    votes = votes if soft else votes.astype(np.uint8)
    y[:5] = stray
    with pytest.warns(UserWarning, match="5 rows of y have a code outside 0..2"):
        bounds = cbounds(votes, y, n_classes=3)
    literal = oracles.multiclass_bounds(oracles.as_shares(votes, 3).mean(axis=1), y)
    assert bounds.as_dict() == pytest.approx(literal)


def test_soft_votes_are_renormalised():
    votes, y = oracles.random_votes(0, soft=True)
    sloppy = votes * np.random.default_rng(0).uniform(0.991, 1.009, (60, 4, 1))
    assert cbounds(sloppy, y).as_dict() == pytest.approx(cbounds(votes, y).as_dict())
    for margin_name in "omega", "strength":
        assert_allclose(
            learn_weights(sloppy, y, margin=margin_name).weights,
            learn_weights(votes, y, margin=margin_name).weights,
        )


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i4", "u8", "f4", object])
def test_codes_may_have_any_number_type(dtype):
    votes, y = oracles.random_votes(0)
    assert cbounds(votes.astype(dtype), y.astype(dtype)) == cbounds(votes, y)
    assert_allclose(
        learn_weights(votes.astype(dtype), y.astype(dtype)).weights, learn_weights(votes, y).weights
    )


def test_the_result_is_frozen_and_says_when_omega_bounds_no_risk():
    votes, y = oracles.random_votes(0)
    assert "no bound on the risk" in repr(cbounds(votes, y, omega=3))
    assert "no bound" not in repr(cbounds(votes, y))
    with pytest.raises(dataclasses.FrozenInstanceError):
        cbounds(votes, y).risk = 0


@pytest.mark.parametrize("function", [cbounds, learn_weights])
@pytest.mark.parametrize(
    ("votes", "y", "options", "message"),
    [
        ([[0, 1.5]], [0], {}, "whole numbers"),
        ([[0, 1]], [0.5], {}, "whole numbers"),
        ([[0, np.nan]], [0], {}, "NaN"),
        ([[0, 1]], [None], {}, "NaN"),
        ([[0, -1]], [0], {}, "negative"),
        ([[0, -1.0]], [0], {}, "negative"),
        ([["a", "b"]], ["a"], {}, "LabelEncoder"),
        ([[0, 1], [0]], [0, 1], {}, "rectangular"),
        ([[0, 2]], [0], {"n_classes": 2}, "n_classes is 2"),
        ([[0, 0]], [0], {"n_classes": 1}, "at least 2 classes"),
        ([[0, 1]], [0], {"n_classes": 2.5}, "integer"),
        ([[0, 1]], [0, 1], {}, "must have shape"),
        (np.empty((0, 2)), [], {}, "empty"),
        ([[[0.5, 0.52]]], [0], {}, "sums to 1.02"),
        ([[[-0.1, 1.1]]], [0], {}, "negative"),
        ([[[1, np.nan]]], [0], {}, "NaN"),
        ([[[1, np.inf]]], [0], {}, "infinity"),
        ([[[0.5, 0.5]]], [0], {"n_classes": 3}, "2 columns"),
        ([[[0.5, 1.1]]], [[0, 1]], {}, r"\[0, 1\]"),
        ([[[0.5, np.nan]]], [[0, 1]], {}, "NaN"),
        ([[[0, 1]]], [[0, 2]], {}, "only 0 and 1"),
        ([[[0, 1]]], [[0, 1, 1]], {}, "3 labels"),
        ([[0, 1]], [0], {"omega": 0.5}, "1/omega.*omega=2"),
        ([[0, 1]], [0], {"omega": np.nan}, "omega must"),
        ([[0, 1]], [0], {"sample_weight": [-1]}, "negative"),
        ([[0, 1]], [0], {"sample_weight": [0]}, "all zero"),
        ([[0, 1]], [0], {"sample_weight": [1, 1]}, "one value per row"),
    ],
)
def test_bad_arrays_name_the_cause(function, votes, y, options, message):
    with pytest.raises(ValueError, match=message):
        function(votes, y, **options)
