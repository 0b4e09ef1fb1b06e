"""`loss="cost"`: its formula, its sentence, and its guarantee on a known population."""

import pickle

import numpy as np
import oracles
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import entropy

from mincq_multiclass import Certificate
from mincq_multiclass import MinCqMulticlassClassifier as Vote

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
VOTES, Y = oracles.random_votes(0, 1500)
COSTS = np.array([[0, 10, 40], [250, 0, 30], [20, 90, 0]])


def fitted(decision):
    return Vote("precomputed", calibration="temperature", decision=decision).fit(
        VOTES[:500], Y[:500]
    )


@pytest.mark.parametrize("costs", [COSTS, COSTS - 500, COSTS * 1e-9, COSTS * 1e12])
def test_the_bound_equals_its_formula(costs):
    vote = fitted(costs)
    certificate = vote.certify(VOTES[500:], Y[500:], loss="cost", delta=0.1)
    mean = costs[Y[500:], vote.predict(VOTES[500:])].mean()
    p = (mean - costs.min()) / np.ptp(costs)
    q = brentq(lambda q: entropy([p, 1 - p], [q, 1 - q]) - np.log(10) / 1000, p, 1 - 1e-9)
    assert certificate.empirical_risk == pytest.approx(mean, abs=0)
    assert certificate.risk_bound == pytest.approx(costs.min() + np.ptp(costs) * q, 1e-9, 0)
    assert (certificate.method, certificate.loss) == ("holdout", "cost")
    assert pickle.loads(pickle.dumps(certificate)) == certificate


def test_a_frame_of_costs_is_matched_by_label():
    labels = np.array(["a", "b", "c"])
    frame = pd.DataFrame(COSTS, labels, labels).iloc[[2, 0, 1], ::-1]
    vote = Vote("precomputed", calibration="temperature", decision=frame)
    vote.fit(labels[VOTES[:500]], labels[Y[:500]])
    found = vote.certify(labels[VOTES[500:]], labels[Y[500:]], loss="cost")
    assert found == fitted(COSTS).certify(VOTES[500:], Y[500:], loss="cost")


def test_a_constant_matrix_gives_that_constant():
    assert fitted(np.full((3, 3), 7)).certify(VOTES[500:], Y[500:], loss="cost").risk_bound == 7


@pytest.mark.parametrize(
    ("bound", "text"),
    [(1234.561, "1,234.57"), (-0.1234569, "-0.123456"), (0.1, "0.1"), (12345678.0, "12,345,700")],
)
def test_the_sentence_rounds_up_and_has_no_percentage(bound, text):
    assert str(Certificate(bound, 0, "holdout", 0.05, 100, "cost")) == (
        f"With 95% confidence, the true mean cost of a row is at most {text} (holdout bound, from"
        " 100 rows)."
    )


@pytest.mark.parametrize("large", [3, 1000], ids=["like costs", "one rare, large cost"])
def test_it_fails_no_more_often_than_delta(large):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 20_000, p=[0.6, 0.395, 0.005])
    votes = np.where(rng.random((20_000, 3)) < 0.8, y[:, None] % 2, 1 - y[:, None] % 2)
    costs = np.array([[0, 1, large], [2, 0, large], [large, large, 0]])
    vote = Vote("precomputed", calibration="temperature", decision=costs, classes=[0, 1, 2])
    truth = costs[y, vote.fit(votes[:500], y[:500]).predict(votes)].mean()
    found = [
        vote.certify(votes[rows], y[rows], loss="cost", delta=0.2)
        for rows in rng.integers(20_000, size=(200, 200))
    ]
    assert np.mean([certificate.risk_bound < truth for certificate in found]) <= 0.2
    assert np.mean([certificate.empirical_risk < truth for certificate in found]) > 0.3


@pytest.mark.parametrize(
    ("decision", "options", "message"),
    [
        (None, {}, "matrix of your costs"),
        ("f1_macro", {}, "matrix of your costs.*'f1_macro'"),
        (COSTS, {"method": "cover"}, "no bound for loss='cost'"),
        (COSTS, {"max_risk": 0.1}, "cannot be used with loss='cost'"),
        (COSTS, {"y": np.r_[9, Y[501:]]}, r"labels \[9\], which are not in classes_"),
    ],
)
def test_what_has_no_bound_is_refused(decision, options, message):
    with pytest.raises(ValueError, match=message):
        fitted(decision).certify(VOTES[500:], **{"y": Y[500:], "loss": "cost"} | options)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_cost_array_is_not_read_against_the_order_of_categories_in_silence(library):
    frames = pytest.importorskip(library)
    grades = ["good", "fair", "bad"]
    labels = grades * 20
    if library == "pandas":
        y = frames.Series(labels, dtype=frames.CategoricalDtype(grades, ordered=True))
    else:
        y = frames.Series(labels, dtype=frames.Enum(grades))
    table = np.column_stack([labels, labels])
    costs = [[0, 1, 3], [2, 0, 1], [20, 5, 0]]
    vote = Vote("precomputed", calibration="temperature", decision=costs)
    with pytest.raises(ValueError, match=r"sorted order \['bad'.*categories of y, have another"):
        vote.fit(table, y)
    assert vote.set_params(classes=sorted(grades)).fit(table, y).cost_matrix_.tolist() == costs
