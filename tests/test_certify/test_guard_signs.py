"""Each sign of the guard alone, on arrays: it shows on seen rows, and not on fresh ones."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass._certify.guard import signs
from mincq_multiclass._certify.guard.leaves import count_refilled


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("n_values", [5, 300, 5000, 2**32])
def test_overlap(rng, n_values):
    samples = rng.integers(n_values, size=(30, 2, 1000))
    assert not any(signs.overlap(known, given) for known, given in samples)
    known = samples[0, 0]
    assert signs.overlap(known, known[::-1]) == (n_values > 5)


def test_repeats(rng):
    known, given = rng.integers(2**32, size=(2, 2000))
    assert not signs.repeats(known, given)
    assert not signs.repeats(known % 50, given % 50)
    assert signs.repeats(known, given[:100].repeat(20))
    assert signs.repeats(known, rng.integers(2**32, size=20_000).repeat(2))


def test_votes_that_fewer_voters_gave_are_no_repeats(rng):
    known = rng.integers(2**32, size=1000)
    mostly_empty = np.where(rng.random(1000) < 0.8, 0, rng.integers(500, size=1000))
    assert signs.repeats(known, mostly_empty)
    assert not signs.repeats(known, mostly_empty, are_votes=True)
    assert signs.repeats(known, known[:100].repeat(10), are_votes=True)


def test_an_irregular_y(rng):
    y = rng.integers(3, size=1000)
    assert signs.is_irregular(y)
    assert signs.is_irregular(rng.random((1000, 40)) < 0.5)
    regular = [
        y[:20],
        np.sort(y),
        rng.permutation(100).repeat(10),
        np.resize(y[:70], 1000),
        (rng.random(1000) < 0.03).astype(int),
    ]
    assert not any(map(signs.is_irregular, regular))


def test_fewer_errors(rng):
    assert signs.fewer_errors(0.01, 1000, 0.2, 1000, 1)
    assert not signs.fewer_errors(0, 20, 0.2, 1000, 1)
    rates = rng.binomial(300, 0.1, size=(200, 2)) / 300
    assert not any(signs.fewer_errors(rate, 300, earlier, 300, 1) for rate, earlier in rates)


def test_flawless_voters():
    def found(n_errors, n, suspects=(True, True), weights=(0.5, 0.5)):
        arrays = np.array(suspects), np.array(weights)
        return signs.flawless_voters(np.array(n_errors), n, *arrays).tolist()

    assert found([0, 40], 200) == found([0, 2], 500) == [True, False]
    assert found([0, 40], 99) == found([0, 2], 200) == [False, False]
    assert found([0, 40], 200, suspects=(False, True)) == [False, False]
    assert found([0, 40], 200, weights=(0.1, 0.9)) == [False, False]


def test_right_in_bag(rng):
    in_bag = rng.random((500, 20)) < 0.63
    assert signs.right_in_bag(rng.random((500, 20)) < np.where(in_bag, 0.15, 0.3), in_bag)
    fresh = rng.random((50, 500, 20)) < rng.random((50, 500, 1))
    assert not any(signs.right_in_bag(errors, in_bag) for errors in fresh)


def test_refilled_leaves(rng):
    seen, fresh = rng.normal(size=(2, 1000, 3))
    tree = DecisionTreeClassifier(random_state=0).fit(seen, rng.integers(2, size=1000))
    assert signs.refills_leaves(*count_refilled(tree, seen.__getitem__, np.arange(1000)))
    assert not signs.refills_leaves(*count_refilled(tree, fresh.__getitem__, np.arange(1000)))
    assert not signs.refills_leaves(20, 20)
