"""Names of voters and classes in plots and in the notebook's diagram."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import estimator_html_repr
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import (
    WeightsDisplay,
)


@pytest.mark.parametrize("by_class", [False, True])
def test_users_text_stays_text(data, by_class):
    name, labels = "tier_$5_$10 <b>", np.array(["$a_$", r"$\oops$", "c"])
    vote = Vote([(name, GaussianNB())], calibration="classwise").fit(data[0], labels[data[1]])
    ax = WeightsDisplay.from_estimator(vote, by_class=by_class).ax_
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[0].get_text() == name
    plt.close("all")


def test_the_notebook_diagram_shows_the_voters_side_by_side():
    ours, theirs = (estimator_html_repr(kind(pool())) for kind in (Vote, VotingClassifier))
    item = '<div class="sk-parallel-item">'
    assert ours.count(item) == theirs.count(item) == 3
    assert "<marquee>" not in estimator_html_repr(Vote([("<marquee>", GaussianNB())]))
    assert "precomputed" in estimator_html_repr(Vote("precomputed"))
