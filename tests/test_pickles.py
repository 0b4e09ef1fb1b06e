"""Saved models open whole, also those that an earlier release saved.

`python tests/test_pickles.py` adds this release's models to tests/pickles. Run it with the
versions in .ci/oldest.txt, whose pickles every later NumPy reads.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from voters import Centroids, pool

import mincq_multiclass
from mincq_multiclass import MinCqMulticlassClassifier, MinCqMultiLabelClassifier, voters_from

FOLDER = Path(__file__).with_name("pickles")


def outputs(vote, X, y):
    figures = [value for _, value in sorted(vote.cbound_score(X, y).as_dict().items())]
    bound = vote.certify(X[1:], y[1:], method="cover").risk_bound
    return [
        vote.predict_proba(X),
        vote.transform(X),
        vote.weights_,
        figures,
        vote.score(X, y),
        bound,
    ]


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("library", ["pickle", "skops"])
def test_round_trip(data, label_data, multilabel, library):
    X, y = label_data if multilabel else (data[0], np.array(["a", "b", "c"])[data[1]])
    trees = voters_from(RandomForestClassifier(2, random_state=0).fit(X[:50], y[:50]))
    kind = MinCqMultiLabelClassifier if multilabel else MinCqMulticlassClassifier
    vote = kind([*pool(), *trees, ("gone", "drop")], voting="soft", solver="CLARABEL").fit(X, y)
    if library == "pickle":
        saved = pickle.dumps(vote)
        assert X[100].tobytes() not in saved
        loaded = pickle.loads(saved)
    else:
        saved = skops.io.dumps(vote)
        loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
    assert vars(loaded).keys() == vars(vote).keys()
    assert loaded.named_weights_.lr == vote.named_weights_.lr
    for before, after in zip(outputs(vote, X, y), outputs(loaded, X, y), strict=True):
        assert_array_equal(before, after)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.pickle")), ids=lambda path: path.stem)
def test_models_of_each_release_open_whole(path):
    for vote, X, y, expected in pickle.loads(path.read_bytes()):
        for before, after in zip(expected, outputs(vote, X, y), strict=True):
            assert_allclose(after, before, atol=1e-9)
        with pytest.raises(ValueError, match="trained the voters"):
            vote.certify(X, y)
        assert_allclose(vote.fit(X, y).weights_, expected[2], atol=1e-9)


def save_release():
    """Save models that hold every class and every kind of state that the package pickles."""
    X = np.random.default_rng(0).normal(size=(200, 3))
    y, Y = X.argmax(axis=1) + 5, np.column_stack([X[:, :2] > 0, np.ones(200)])
    members = voters_from(
        BaggingClassifier(Centroids(), 2, max_features=2, random_state=0).fit(X, y)
    )
    voters = [("sharp", Centroids(9.0)), ("flat", Centroids()), ("gone", "drop")]
    models = [
        (MinCqMulticlassClassifier([*voters, *members], voting="soft").fit(X, y), y),
        (MinCqMultiLabelClassifier(voters).fit(X, Y), Y),
    ]
    cases = [(vote, X, target, outputs(vote, X, target)) for vote, target in models]
    with (FOLDER / f"{mincq_multiclass.__version__}.pickle").open("xb") as file:
        pickle.dump(cases, file, protocol=4)


if __name__ == "__main__":
    save_release()
