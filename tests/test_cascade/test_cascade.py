"""`CascadeClassifier`: exact where it says so, within its promise otherwise, and thrifty."""

import pickle
import tracemalloc
import warnings
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from voters import pool

from mincq_multiclass import CascadeClassifier as Cascade
from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass._cascade import learning

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
VOTES, CODES = oracles.random_votes(0, 9000, 6, soft=True, skill=[0.9, 0.8, 0.8, 0.7, 0.7, 0.6])
OLD, FRESH, NEW = slice(1000), slice(1000, 4000), slice(4000, None)
X, Y = make_classification(3000, 6, n_informative=4, n_classes=3, class_sep=2, random_state=0)


@pytest.fixture(scope="module")
def vote():
    return Vote("precomputed", calibration="classwise").fit(VOTES[OLD], CODES[OLD])


@pytest.fixture(scope="module")
def cascade(vote):
    return Cascade(vote, costs=[1, 1, 0, 2, 2, 4], max_disagreement=0.01).fit(VOTES[FRESH])


@given(
    seed=st.integers(0, 999),
    weights=st.lists(st.sampled_from([0.1, 0.2, 0.3, 1, 1, 1, 2]), min_size=1, max_size=7),
    q=st.integers(2, 4),
    soft=st.booleans(),
    gaps=st.sampled_from([0, 0.3]),
    calibration=st.sampled_from([None, "temperature"]),
)
def test_the_exact_cascade_equals_the_vote(seed, weights, q, soft, gaps, calibration):
    warnings.filterwarnings("ignore", "On .* no voter with weight gives a vote")
    rng, k = np.random.default_rng(seed), len(weights)
    y = np.arange(200) % q
    votes = (
        rng.multinomial(4, np.full(q, 1 / q), (200, k)) / 4
        if soft
        else rng.integers(q, size=(200, k))
    )
    missing = rng.random((200, k, 1) if soft else (200, k)) < gaps
    votes = np.where(missing, np.nan, votes)
    vote = Vote("precomputed", weights=weights, alpha=np.inf, calibration=calibration).fit(votes, y)
    cascade = Cascade(vote, costs=rng.integers(3, size=k) + (np.arange(k) == 0), max_disagreement=0)
    assert_array_equal(cascade.fit(votes[:20]).predict(votes), vote.predict(votes))
    assert cascade.certificate_.risk_bound == 0


@pytest.mark.parametrize("broken", [False, True])
def test_the_promise_fails_no_more_often_than_delta(broken, monkeypatch):
    if broken:  # no allowance for chance
        monkeypatch.setattr(learning, "clopper_pearson", lambda wrong, n, _: wrong / n)
    votes, y = oracles.random_votes(0, 10_000, 3, 2, soft=True, skill=[0.5, 0.5, 0.5])
    vote = Vote("precomputed", calibration="classwise").fit(votes[:300], y[:300])
    votes = votes[300:]
    targets, trials = vote.predict(votes), 60
    cascade, rates = Cascade(vote, max_disagreement=0.05, delta=0.1), []
    for rows in np.random.default_rng(0).integers(len(votes), size=(trials, 600)):
        rates.append(np.mean(cascade.fit(votes[rows]).predict(votes) != targets))
    assert (np.sum(np.array(rates) > 0.05) > 0.1 * trials) == broken
    assert np.median(rates) > 0.02


def test_ask_is_called_once_for_each_voter_and_only_on_open_rows(vote, cascade):
    calls = {}

    def ask(name, prompts):
        assert name not in calls
        calls[name] = set(prompts)
        return pd.DataFrame(VOTES[[int(p) for p in prompts], int(name[1])])[[2, 0, 1]]

    prompts = [str(i) for i in range(4000, 9000)]
    predicted = cascade.predict(prompts, ask=ask)
    assert_array_equal(predicted, cascade.predict(VOTES[NEW]))
    assert 0 < np.mean(predicted != vote.predict(VOTES[NEW])) <= 0.01
    assert list(calls) == cascade.order_
    assert cascade.order_[0] == "x2"
    assert all(later <= earlier for earlier, later in pairwise(calls.values()))
    paid = sum(cascade.costs_[name] * len(rows) for name, rows in calls.items()) / 10 / 5000
    assert paid == pytest.approx(cascade.cost_share_, abs=0.02)
    assert paid < 0.3
    calls.clear()
    assert cascade.score(prompts, CODES[NEW], ask=ask) == np.mean(predicted == CODES[NEW])
    assert "disagreement with the full vote is at most 1% " in str(cascade.certificate_)


@pytest.mark.parametrize(
    ("outcome", "error"),
    [
        (TimeoutError("late"), TimeoutError),
        (KeyError(3), RuntimeError),
        (OSError(5, "down"), RuntimeError),
        (ConnectionError(), RuntimeError),
        ([0, 1], ValueError),
        (3, ValueError),
    ],
)
def test_a_failing_ask_names_the_voter(cascade, outcome, error):
    def ask(name, rows):
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    with pytest.raises(error, match="Voter 'x2'"):
        cascade.predict(range(5), ask=ask)


def test_live_voters_in_a_pipeline():
    frame, labels = pd.DataFrame(X, columns=list("abcdef")), np.array(["a", "b", "c"])[Y]
    vote = Vote(pool(), voting="soft", calibration="classwise", decision="f1_macro")
    model = make_pipeline(StandardScaler(), vote).fit(frame[OLD], labels[OLD])
    timed = Cascade(FrozenEstimator(model), max_disagreement=0.02).fit(frame[1000:])
    again = clone(timed).set_params(costs=timed.costs_).fit(frame[1000:], labels[1000:])
    assert (again.order_, again.cost_share_) == (timed.order_, timed.cost_share_)
    predicted = again.predict(frame)
    assert np.mean(predicted != model.predict(frame)) <= 0.02
    assert_array_equal(again.predict(frame[:1]), predicted[:1])
    model.fit(-frame[OLD], labels[OLD])
    assert_array_equal(pickle.loads(pickle.dumps(again)).predict(frame), predicted)
    assert not hasattr(again, "predict_proba")
    with pytest.raises(ValueError, match="live voters"):
        again.predict(frame, ask=print)


def test_the_votes_training_rows_are_refused():
    cascade = Cascade(Vote(pool(), calibration="classwise").fit(X[OLD], Y[OLD]), costs=[1, 1, 1])
    cascade.set_params(max_disagreement=0.05)
    for y in None, Y[OLD]:
        with pytest.raises(ValueError, match="they are the rows of fit"):
            cascade.fit(X[OLD], y)
    for rows in X[999::-1], X, X[OLD].round(6):
        with pytest.raises(ValueError, match="fit has seen many"):
            cascade.fit(rows)
    assert cascade.fit(X[1000:]).certificate_.doubt is None
    forest = FrozenEstimator(RandomForestClassifier(20, random_state=0).fit(X[OLD], Y[OLD]))
    with pytest.raises(ValueError, match="leaves of 'f'"):
        Cascade(Vote([("f", forest)]).fit(X[1000:], Y[1000:])).fit(X[OLD])


def test_an_older_vote_cannot_be_checked():
    warnings.filterwarnings("ignore", "Trying to unpickle")
    vote, X, *_ = pickle.loads((Path(__file__).parents[1] / "pickles/0.2.0.pickle").read_bytes())[0]
    with pytest.raises(ValueError, match=r"needs y to check.*assume_fresh"):
        Cascade(vote).fit(X)
    assert "needs y" in Cascade(vote, assume_fresh=True).fit(X).certificate_.doubt


def test_too_few_rows_ask_every_voter(vote):
    with pytest.warns(UserWarning, match="every voter will be asked.*1,196 rows"):
        cascade = Cascade(vote).fit(VOTES[1000:1300])
    assert cascade.cost_share_ == 1
    assert_array_equal(cascade.predict(VOTES), vote.predict(VOTES))
    plain = Vote("precomputed").fit(VOTES[OLD], CODES[OLD])
    assert Cascade(plain).fit(VOTES[1000:1300]).cost_share_ < 0.8


def test_a_class_may_be_missing_from_the_targets(vote):
    rows = VOTES[1000:][vote.predict(VOTES[1000:]) == 1]
    assert_array_equal(Cascade(vote).fit(rows).predict(rows), 1)


def test_memory_stays_within_the_chunks(cascade):
    tracemalloc.start()
    cascade.predict(np.arange(1_000_000), ask=lambda name, rows: VOTES[rows % 9000, int(name[1])])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000 * VOTES[0].nbytes / 2


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_disagreement": 0}, ValueError, "classwise"),
        ({"max_disagreement": 5}, ValueError, "share of rows"),
        ({"costs": [1, 2]}, ValueError, "one value per"),
        ({"costs": [-1] * 6}, ValueError, "negative"),
        ({"costs": {"x0": 1, "gpt": 2}}, ValueError, r"Missing: \['x1'.*Unknown: \['gpt'\]"),
        ({"estimator": RandomForestClassifier()}, TypeError, "RandomForestClassifier"),
        ({"estimator": Vote("precomputed")}, NotFittedError, "not fitted"),
    ],
)
def test_bad_settings(vote, options, error, message):
    with pytest.raises(error, match=message):
        Cascade(vote).set_params(**options).fit(VOTES[FRESH])


def test_ask_may_return_an_iterator(cascade):
    def ask(name, rows):
        return map(lambda row: VOTES[row, int(name[1])], rows)  # noqa: C417

    assert_array_equal(cascade.predict(range(500), ask=ask), cascade.predict(VOTES[:500]))


@pytest.mark.parametrize("holder", ["list", "values", "index", "column"])
def test_answers_with_the_ids_in_another_order_are_reindexed(cascade, holder):
    ids = np.random.default_rng(0).permutation(300) + 4000
    X, ids_of = {
        "list": (ids.tolist(), list),
        "values": (pd.Series(ids), list),
        "index": (pd.Series("a prompt", ids), lambda rows: list(rows.index)),
        "column": (pd.DataFrame({"text": "a prompt", "id": ids}), lambda rows: list(rows["id"])),
    }[holder]

    def ask(name, rows):
        return pd.DataFrame(VOTES[:, int(name[1])]).loc[ids_of(rows)]

    assert_array_equal(cascade.predict(X, ask=ask), cascade.predict(VOTES[ids]))
    found = cascade.predict(X, ask=lambda name, rows: ask(name, rows).sort_index())
    assert_array_equal(found, cascade.predict(VOTES[ids]))


@pytest.mark.parametrize("through", ["table", "ask"])
def test_a_row_whose_voter_is_down_gets_the_full_vote(vote, cascade, through):
    X = VOTES[NEW].copy()
    down = int(cascade.order_[0][1])
    X[:, down] = np.nan

    def ask(name, rows):
        return None if name == cascade.order_[0] else VOTES[NEW][rows, int(name[1])]

    found = cascade.predict(X) if through == "table" else cascade.predict(np.arange(5000), ask=ask)
    assert_array_equal(found, vote.predict(X))


def test_a_voter_that_often_abstains_is_down_only_if_ask_gives_none():
    X = VOTES.copy()
    X[::10, 0] = np.nan
    vote = Vote("precomputed", calibration="classwise").fit(X[OLD], CODES[OLD])
    cascade = Cascade(vote, costs=[0, 1, 1, 2, 2, 4], max_disagreement=0.02).fit(X[FRESH])
    X[:, 0] = np.nan
    asked = {}

    def ask(first, name, rows):
        asked[name] = len(rows)
        return first if name == "x0" else X[rows, int(name[1])]

    cascade.predict(np.arange(1000), ask=partial(ask, X[:1000, 0]))
    assert asked["x5"] < 500
    found = cascade.predict(np.arange(1000), ask=partial(ask, None))
    assert asked["x5"] == 1000
    assert_array_equal(found, vote.predict(X[:1000]))


def test_answers_that_were_sorted_are_put_back_and_keyed_ones_are_refused(cascade):
    def ask(name, prompts):
        return pd.Series(VOTES[[int(p) for p in prompts], int(name[1])].argmax(axis=1))

    prompts = [str(i) for i in range(200)]
    found = cascade.predict(prompts, ask=lambda name, rows: ask(name, rows).sort_values())
    assert_array_equal(found, cascade.predict(prompts, ask=ask))
    with pytest.raises(ValueError, match="dict of single answers"):
        cascade.predict(prompts, ask=lambda name, rows: dict.fromkeys(rows, 1))


def test_an_unknown_answer_that_wins_a_row_is_refused_through_ask_too():
    votes, y = oracles.random_votes(0, 200, 3)
    vote = Vote("precomputed", calibration=None).fit(votes, y)
    cascade = Cascade(vote, max_disagreement=0).fit(oracles.random_votes(1, 200, 3)[0])
    with pytest.raises(ValueError, match=r"Most voters of some row answer \['ERROR'\]"):
        cascade.predict([0], ask=lambda name, rows: ["ERROR"])
    assert cascade.predict([0], ask=lambda name, rows: ["ERROR" if name == "x0" else 2]) == [2]
