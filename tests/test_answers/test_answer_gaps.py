"""Tables of answers with gaps: outages, and integers that gaps turn into floats."""

import numpy as np
import pandas as pd
import pytest

from mincq_multiclass import MinCqAnswerEnsemble

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
RNG = np.random.default_rng(0)
Y = RNG.integers(100, 1000, 400)
X = pd.DataFrame(
    {
        name: np.where(RNG.random(400) < skill, Y, RNG.integers(100, 1000, 400))
        for name, skill in {"large": 0.95, "small": 0.5, "tiny": 0.4}.items()
    }
)


def test_without_the_main_voter_the_commonest_answer_wins():
    """The voters that agree here were always wrong in `fit`, so their scores say nothing."""
    panel = MinCqAnswerEnsemble().fit(X.assign(off=1, twin=1), Y)
    row = {"large": 5, "small": 6, "tiny": 7, "off": 8, "twin": 8}
    assert panel.predict([row, row | {"large": None}]).tolist() == [5, 8]


@pytest.mark.parametrize("normalize", [int, str])
def test_integers_that_a_gap_made_floats_are_integers_again(normalize):
    gappy = X.assign(large=X["large"].mask(X.index == 3))
    vote = MinCqAnswerEnsemble(normalize=normalize)
    assert vote.fit(gappy, Y).score(gappy, Y) == vote.fit(gappy.astype("Int64"), Y).score(gappy, Y)
    assert vote.score(X, Y) > 0.9


def test_integer_ids_name_the_voters_but_are_no_feature_names():
    """As in scikit-learn. Their text would blank a table that is reindexed by it."""
    table = pd.DataFrame({101: ["a", "b", "c"], 102: ["a", "x", "c"]})
    vote = MinCqAnswerEnsemble().fit(table, ["a", "b", "c"])
    assert not hasattr(vote, "feature_names_in_")
    assert list(vote.named_weights_) == ["101", "102"]
    assert vote.predict(table[[102, 101]]).tolist() == ["a", "b", "c"]
