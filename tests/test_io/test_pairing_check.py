"""The check of a pairing that was not exact: it finds a wrong order, and spares honest voters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from stored_tables import ROWS, SHARES, TAGS, TRUTH, VOTES, Y, live, stored, tagger
from voters import Lookup, lookups

from mincq_multiclass import MinCqMultiLabelClassifier
from mincq_multiclass._io.pairing_check import check_pairing

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def honest_voter(rng, multilabel):
    """Draw a voter that may be weak or useless, may favour some labels, and may be hard or soft."""
    n_rows = rng.choice([20, 50, 200, 1000])
    n_labels = rng.choice([1, 2, 3, 6] if multilabel else [2, 3, 5, 10])
    if multilabel:
        shared = rng.choice([0, 2]) * rng.normal(size=(n_rows, 1))  # labels that go together
        y = shared + rng.normal(size=(n_rows, n_labels)) > rng.uniform(0, 2, n_labels)
        truth = y
    else:
        y = rng.choice(n_labels, n_rows, p=rng.dirichlet(np.full(n_labels, 2)))
        truth = np.eye(n_labels)[y]
    skill = rng.choice([0, 0.1, 0.3, 1, 3])
    bias = rng.choice([0, 2]) * rng.normal(size=n_labels)
    scores = skill * truth + bias + rng.normal(size=truth.shape)
    is_hard = rng.random() < 0.5
    if multilabel:
        return (scores > 0 if is_hard else 1 / (1 + np.exp(-scores))), y
    return (np.eye(n_labels)[scores.argmax(axis=1)] if is_hard else softmax(scores, axis=1)), y


def raises_alarm(shares, y):
    try:
        check_pairing(shares, y, range(shares.shape[1]), "")
    except ValueError:
        return True
    return False


@pytest.mark.parametrize("multilabel", [False, True])
def test_at_most_one_honest_voter_in_a_thousand_raises_an_alarm(multilabel):
    rng = np.random.default_rng(0)
    assert sum(raises_alarm(*honest_voter(rng, multilabel)) for _ in range(2000)) <= 2


@pytest.mark.parametrize("order", [[1, 0, 2], [1, 2, 0]])
def test_one_voter_in_another_order_is_named(order):
    shares, tags, votes = SHARES.copy(), TAGS.copy(), VOTES.copy()
    shares[:, 1] = shares[:, 1, order]
    tags[:, 1] = tags[:, 1, order]
    votes[:, 1] = np.array(order)[votes[:, 1]]
    for vote, X, y in (stored(), shares, TRUTH), (tagger(), tags, Y), (stored(), votes, TRUTH):
        with pytest.raises(ValueError, match=r"'x1'.*another order"):
            vote.fit(X, y)


def test_a_rare_class_counts_as_much_as_a_common_one():
    y = np.repeat([0, 1, 2], [4900, 50, 50])
    shares = softmax(3 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(5000, 3)), axis=1)
    assert stored().fit({"net": shares}, y).score({"net": shares}, y) > 0.9
    with pytest.raises(ValueError, match="another order"):
        stored().fit({"net": shares[:, [0, 2, 1]]}, y)


def test_fitted_voters_are_checked():
    with pytest.raises(ValueError, match=r"'v0'.*another order"):
        live(Lookup((VOTES[:, 0] + 1) % 3, range(3))).fit(ROWS, TRUTH)
    voters, X = lookups(TAGS, 3, multilabel=True)
    with pytest.raises(ValueError, match=r"'v0'.*another order"):
        MinCqMultiLabelClassifier(voters, cv="prefit").fit(X, Y[:, ::-1])


def test_rows_of_weight_zero_are_no_evidence():
    X = np.concatenate([SHARES[:50], SHARES[50:, :, ::-1]])
    vote = stored().fit(X, TRUTH, sample_weight=np.arange(200) < 50)
    assert_allclose(vote.weights_, stored().fit(X[:50], TRUTH[:50]).weights_)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_one_row_gives_no_evidence():
    assert (
        check_pairing(np.array([[0.0, 1.0, 0.0]]), np.array([[True, False, False]]), "abc", "")
        is None
    )
