"""What the two displays draw."""

import itertools
import sys

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from voters import lookups, pool

from mincq_multiclass import (
    MarginDisplay,
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    WeightsDisplay,
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(params=["multiclass", "multi-label"])
def case(request, data, label_data):
    multilabel = request.param == "multi-label"
    kind = MinCqMultiLabelClassifier if multilabel else MinCqMulticlassClassifier
    X, y = label_data if multilabel else data
    return kind(pool(), voting="soft", weights=[1, 3, 4]).fit(X, y), X, y


def test_weights_stand_by_name_beside_the_prior(case):
    vote, ax = case[0], plt.subplots()[1]
    display = WeightsDisplay.from_estimator(make_pipeline(vote), ax=ax)
    assert (display.ax_, display.figure_) == (ax, ax.figure)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == sorted(vote.named_weights_, key=vote.named_weights_.get, reverse=True)
    assert_allclose(
        [bar.get_width() for bar in display.bars_], [vote.named_weights_[n] for n in names]
    )
    assert_allclose(ax.lines[0].get_xdata(), [{"lr": 1, "nb": 3, "tree": 4}[n] / 8 for n in names])
    assert display.plot().ax_ is not ax


def test_two_hundred_voters_stay_readable():
    votes, y = oracles.random_votes(0, 300, 200)
    voters, X = lookups(votes, 3)
    vote = MinCqMulticlassClassifier(voters, cv="prefit").fit(X, y)
    ax = WeightsDisplay.from_estimator(vote).ax_
    ax.figure.canvas.draw()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
    assert f"175 more, with {np.sort(vote.weights_)[:175].sum():.1%}" in ax.get_xlabel()


def test_the_margin_curve_meets_the_risk_and_the_bounds_are_marked(case):
    vote, X, y = case
    weight = np.linspace(0, 2, len(y))
    display = MarginDisplay.from_estimator(vote, X, y, sample_weight=weight)
    definition = oracles.definition_5 if y.ndim == 2 else oracles.margins
    assert_allclose(display.margins, definition(vote.predict_proba(X), y), atol=1e-12)
    bounds = vote.cbound_score(X, y, sample_weight=weight).as_dict()
    lines = {line.get_label(): line for line in display.ax_.lines}
    for curve, risk in [("rows", "risk"), ("labels", "hamming_risk")][: y.ndim]:
        steps, heights = lines[curve].get_data()
        assert heights[steps <= 0][-1] == pytest.approx(bounds[risk])
        assert heights[-1] == pytest.approx(1)
    marked = [line.get_ydata()[0] for label, line in lines.items() if "bound" in label]
    assert sorted(marked) == pytest.approx(
        sorted(min(v, 1) for k, v in bounds.items() if "bound" in k)
    )


def test_errors_name_the_cause(data, monkeypatch):
    vote = MinCqMulticlassClassifier(pool())
    with pytest.raises(NotFittedError):
        WeightsDisplay.from_estimator(vote)
    with pytest.raises(TypeError, match="got GaussianNB"):
        WeightsDisplay.from_estimator(GaussianNB().fit(*data))
    vote.fit(*data)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="'plot' extra"):
        WeightsDisplay.from_estimator(vote)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        MarginDisplay.from_estimator(vote, *data)
