"""Past a limit, an error comes before any large allocation. Below it, memory stays in bounds."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import oracles
import pytest
from scipy import sparse
from voters import Logged, callers

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier, cbounds, learn_weights


@contextmanager
def at_most(n_bytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] <= n_bytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("function", [learn_weights, cbounds])
def test_stray_class_codes(function):
    votes, y = np.array([[0, 1], [1, 1], [2, 2]]), np.array([0, 1, 2])
    for code in 10**6, 10**8, 10**18:
        for arguments in (np.where(votes == 2, code, votes), y), (votes, np.r_[0, 1, code]):
            with at_most(1e6), pytest.raises(ValueError, match="must be below 1,000,000"):
                function(*arguments)
    with pytest.raises(ValueError, match="at most 1,000,000"):
        function(votes, y, n_classes=10**8)
    votes, y = np.tile(votes, (7, 1)), np.tile(y, 7)
    votes[0, 1] = 999_999
    with at_most(16 * 8e6):
        function(votes, y)


def test_too_many_voters():
    votes, y = np.zeros((3, 20_001), np.int8), [0, 1, 0]
    for learn in learn_weights, Vote("precomputed").fit:
        with at_most(1e7), pytest.raises(ValueError, match="at most 20,000 voters"):
            learn(votes, y)
    assert cbounds(votes, y).risk == pytest.approx(1 / 3)


@pytest.mark.parametrize("n", [500, 4000])
def test_a_large_pool_takes_four_matrices(n):
    votes, y = oracles.random_votes(0, n, 1500, skill=np.full(1500, 0.05))
    with at_most(4 * 8 * 1500**2):
        learn_weights(votes, y)


def test_an_id_column_as_y(tmp_path):
    with pytest.raises(ValueError, match=r"1,900 classes.*ID column"):
        Vote([("log", Logged(tmp_path))]).fit(np.zeros((2000, 1)), np.arange(2000) % 1900)
    assert callers(tmp_path, "fit") == []


@pytest.mark.parametrize(
    ("options", "soft", "q", "bytes_a_row"),
    [
        ({"calibration": "temperature"}, True, 20, 16 * 20),
        ({"calibration": "temperature"}, False, 20, 24 * 6),
        ({"calibration": "classwise"}, True, 20, 8 * 5 * 20 + 24 * 20),
        ({"calibration": "classwise"}, False, 20, 12 * 5 + 32 * 20),
        ({"calibration": "classwise"}, False, 300, 200 * 5),
        ({"calibration": "temperature", "decision": "f1_macro"}, True, 20, 50 * 20),
    ],
)
def test_a_further_row_takes_no_more_memory_than_the_manual_says(options, soft, q, bytes_a_row):
    peaks = []
    for n in 30_000, 60_000:
        votes, y = oracles.random_votes(0, n, 5, q, soft=soft)
        tracemalloc.start()
        Vote("precomputed", **options).fit(votes, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] <= 30_000 * (bytes_a_row + 4 * 8)


def test_sparse_labels_take_at_most_two_bytes_a_cell():
    Y = sparse.random(20_000, 1000, 0.002, "csr", random_state=0) > 0
    votes = np.broadcast_to(np.float32(0.1), (20_000, 2, 1000))
    for call in learn_weights, cbounds, MinCqMultiLabelClassifier("precomputed").fit:
        with at_most(2 * 20_000 * 1000):
            call(votes, Y.astype(np.int64))
