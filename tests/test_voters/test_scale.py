"""Chunked voting, joblib backends and Dask."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import oracles
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from voters import Counted, Logged, Lookup, Probed, callers, lookups, pool

from mincq_multiclass import (
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    cbounds,
    learn_weights,
)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("margin", ["omega", "strength", "labelwise", "joint"])
def test_fitted_voters_vote_in_chunks_that_add_up(soft, margin, monkeypatch):
    n, multilabel, sizes = 70_000, margin in ("labelwise", "joint"), []
    for method in "predict", "predict_proba":

        def spy(self, X, original=getattr(Lookup, method)):  # noqa: B008
            sizes.append(len(X))
            return original(self, X)

        monkeypatch.setattr(Lookup, method, spy)
    make = oracles.random_label_votes if multilabel else oracles.random_votes
    votes, y = make(0, n, soft=soft)
    voters, X = lookups(votes, 3, multilabel)
    weight = np.random.default_rng(0).random(n)
    kind = MinCqMultiLabelClassifier if multilabel else MinCqMulticlassClassifier
    vote = kind(voters, cv="prefit", voting="soft" if soft else "hard", margin=margin, n_jobs=2)
    expected = learn_weights(votes, y, margin=margin, sample_weight=weight).weights
    assert_allclose(vote.fit(X, y, weight).weights_, expected, atol=1e-9)
    assert vote.cbound_score(X, y).as_dict() == pytest.approx(cbounds(votes, y, expected).as_dict())
    assert vote.score(X, y) > 0.5
    assert max(sizes) < n / 2
    assert_array_equal(vote.weights_, vote.set_params(n_jobs=1).fit(X, y, weight).weights_)


def test_a_backend_that_cannot_stream_results(data):
    class Batch(joblib.parallel.ThreadingBackend):
        supports_retrieve_callback = False

    with joblib.parallel_config(backend=Batch(), n_jobs=2):
        vote = MinCqMulticlassClassifier(pool()).fit(*data)
    assert_array_equal(vote.weights_, MinCqMulticlassClassifier(pool()).fit(*data).weights_)


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def work(tmp_path):
    """A mixed pool whose training and voting are logged apart, its data, and its local fit."""
    X, y = make_classification(
        70_000, 4, n_informative=3, n_redundant=0, n_classes=3, random_state=0
    )
    training, voting = tmp_path / "training", tmp_path / "voting"
    training.mkdir()
    voting.mkdir()
    old = FrozenEstimator(Probed(voting).fit(X[:30], y[:30]))
    voters = [("old", old), ("a", Logged(training)), ("b", Logged(training, 0.5))]
    vote = MinCqMulticlassClassifier(voters, voting="soft", alpha=0.1)
    local = vote.fit(X, y).weights_, vote.predict_proba(X)
    assert local[0][0] > 0
    for path in tmp_path.glob("*/*"):
        path.unlink()
    return vote, X, y, local, {"fit": training, "vote": voting}


def fit_on_dask(vote, X, y):
    with joblib.parallel_config(backend="dask"):
        return vote.fit(X, y).weights_, vote.predict_proba(X)


def test_dask_does_all_the_work_and_sends_x_to_each_worker_once(cluster, work, data, tmp_path):
    """Both are checked on one cluster, which takes far longer to start than to use."""
    workers = set(cluster.run(os.getpid).values())
    assert_x_is_sent_once(workers, data, tmp_path / "arrivals")
    assert_only_workers_train_and_vote(workers, work)


def assert_x_is_sent_once(workers, data, folder):
    X, y = data
    counted = X.view(Counted)
    counted.folder = folder
    folder.mkdir()
    with joblib.parallel_config(backend="dask"):
        vote = MinCqMulticlassClassifier(pool()).fit(counted, y)
    assert_allclose(vote.weights_, MinCqMulticlassClassifier(pool()).fit(X, y).weights_)
    arrivals = callers(folder, "arrival")
    assert max(arrivals.count(pid) for pid in workers) == 1


def assert_only_workers_train_and_vote(workers, work):
    vote, X, y, local, folders = work
    weights, shares = fit_on_dask(vote, X, y)
    assert_allclose(weights, local[0], atol=1e-12)
    assert_allclose(shares, local[1], atol=1e-12)
    for call, folder in folders.items():
        assert set() < set(callers(folder, call)) <= workers


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("stage", ["fit", "vote"])
def test_dask_spreads_training_and_voting_and_survives_a_closed_worker(cluster, work, stage):
    vote, X, y, local, folders = work
    workers = cluster.run(os.getpid)
    hold = folders[stage] / f"hold.{stage}"
    hold.touch()
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(fit_on_dask, vote, X, y)
        try:
            # Both workers are now in the middle of a job of this stage.
            wait_until(lambda: set(callers(folders[stage], stage)) == set(workers.values()))
            # As when its machine is lost: it hands none of its data to the other.
            cluster.cluster.sync(cluster.cluster.workers[0].close, timeout=1)
            wait_until(lambda: len(cluster.nthreads()) == 1)
            assert not result.done()
        finally:
            hold.unlink()
        weights, shares = result.result(timeout=120)
    assert_allclose(weights, local[0], atol=1e-12)
    assert_allclose(shares, local[1], atol=1e-12)
