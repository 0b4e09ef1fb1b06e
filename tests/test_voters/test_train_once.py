"""`cv` as a share: each voter is trained once, and the rows held out give the vote."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from voters import Logged, callers, frozen, pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as LabelVote

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ALL_X, ALL_Y = make_classification(900, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
ALL_X[:, 0] = np.arange(900) / 1024  # so that a voter can tell which rows it got
X, Y, FRESH = ALL_X[:600], ALL_Y[:600], ALL_X[600:]
LABELS = make_multilabel_classification(600, n_classes=4, random_state=0)[1]
LABELS[:, :2] = X[:, 1:3] > 0


class Spy(ClassifierMixin, BaseEstimator):
    """A tree that keeps the numbers of its training rows, and their metadata."""

    def __init__(self, depth=3):
        self.depth = depth

    def fit(self, X, y, sample_weight=None, note=None):
        self.rows_ = (1024 * X[:, 0]).astype(int)
        self.metadata_ = sample_weight, note
        self.tree_ = DecisionTreeClassifier(max_depth=self.depth, random_state=0)
        self.classes_ = self.tree_.fit(X, y, sample_weight).classes_
        return self

    def predict(self, X):
        return self.tree_.predict(X)

    def predict_proba(self, X):
        return self.tree_.predict_proba(X)


def spies():
    return [(f"depth{depth}", Spy(depth)) for depth in (2, 4, 6)]


def left_out(vote):
    return np.setdiff1d(np.arange(600), vote.estimators_[0].rows_)


def held_out(y=Y, cv=0.1, **metadata):
    kind = Vote if np.ndim(y) == 1 else LabelVote
    return left_out(kind(spies(), cv=cv).fit(X, y, **metadata))


@pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize(
    ("kind", "y", "options"),
    [
        (Vote, Y, {}),
        (Vote, Y, {"max_voters": 2, "decision": "f1_macro"}),
        (LabelVote, LABELS, {"threshold": "f1_micro"}),
    ],
)
def test_it_is_a_vote_of_fitted_voters_on_the_held_out_rows(kind, y, options, voting, calibration):
    if "decision" in options and calibration is None:
        options = {"max_voters": 2}
    options = options | {"voting": voting, "calibration": calibration}
    weight = np.random.default_rng(0).integers(1, 4, 600)  # counts, which neither fit rescales
    vote = kind(spies(), cv=0.2, **options).fit(X, y, weight)
    test = left_out(vote)
    train = vote.estimators_[0].rows_
    by_hand = [(name, spy.fit(X[train], y[train], weight[train])) for name, spy in spies()]
    expected = kind(by_hand, cv="prefit", **options).fit(X[test], y[test], weight[test])
    assert len(test) == 120
    assert_allclose(vote.predict_proba(FRESH), expected.predict_proba(FRESH), atol=1e-9)
    assert_allclose(vote.voter_results_["risk"], expected.voter_results_["risk"])
    assert_array_equal(vote.voter_results_["n_folds"], 1)
    for twin in expected, vote.prune(), pickle.loads(pickle.dumps(vote)):
        assert_array_equal(twin.predict(FRESH), vote.predict(FRESH))


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_each_voter_is_trained_once_and_cached(tmp_path, n_jobs):
    voters = [(f"v{j}", Logged(tmp_path, 10.0**-j)) for j in range(3)]
    vote = Vote(voters, cv=0.1, weights=[1, 1, 0], memory=tmp_path / "cache", n_jobs=n_jobs)
    vote.fit(X, Y)
    assert (len(callers(tmp_path, "fit")), len(callers(tmp_path, "vote"))) == (3, 2)
    clone(vote).set_params(calibration="classwise", omega=2).fit(X, Y)
    assert (len(callers(tmp_path, "fit")), len(callers(tmp_path, "vote"))) == (3, 2)


def test_a_cached_fold_of_the_same_rows_is_not_taken_for_a_trained_voter(tmp_path):
    test = held_out()
    fold = np.setdiff1d(np.arange(600), test), test
    Vote(spies(), cv=[fold], memory=tmp_path).fit(X, Y)
    assert_array_equal(left_out(Vote(spies(), cv=0.1, memory=tmp_path).fit(X, Y)), test)


def test_a_voter_of_prior_zero_sees_no_held_out_row_either():
    vote = Vote(spies(), cv=0.1, weights=[0, 1, 1]).fit(X, Y)
    assert_array_equal(left_out(vote), held_out())


def test_fitted_voters_beside_unfitted_ones_vote_on_the_held_out_rows():
    ready = frozen(pool(), FRESH, ALL_Y[600:])
    vote = Vote([*spies(), *ready], cv=0.1).fit(X, Y)
    test = left_out(vote)
    risks = [1 - model.score(X[test], Y[test]) for model in vote.estimators_]
    assert_allclose(vote.voter_results_["risk"], risks)


def test_every_row_is_used_with_no_voter_to_train_or_nothing_to_learn():
    ready = frozen(pool(), FRESH, ALL_Y[600:])
    assert_array_equal(Vote(ready, cv=0.1).fit(X, Y).weights_, Vote(ready).fit(X, Y).weights_)
    table = np.column_stack([model.predict(X) for _, model in ready])
    stored = [Vote("precomputed", cv=cv).fit(table, Y).weights_ for cv in (0.1, None)]
    assert_array_equal(*stored)
    ours = Vote(pool(), voting="soft", cv=0.1, alpha=np.inf).fit(X, Y)
    theirs = VotingClassifier(pool(), voting="soft").fit(X, Y)
    assert_allclose(ours.predict_proba(FRESH), theirs.predict_proba(FRESH))


def test_the_split_is_stratified_and_ignores_spelling():
    test = held_out()
    assert len(test) == 60
    assert np.abs(np.bincount(Y[test]) - 0.1 * np.bincount(Y)).max() <= 1
    assert_array_equal(held_out(np.array(["z", "a", "m"])[Y]), test)
    for share in np.float32(0.1), np.float16(0.1), Fraction(1, 10):
        assert_array_equal(held_out(cv=share), test)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.99])
def test_every_class_keeps_a_training_row(share):
    y = np.r_[3, 4, 4, Y[3:]]
    assert set(np.delete(y, held_out(y, share))) == {0, 1, 2, 3, 4}
    labels = np.column_stack([LABELS, y == 3, y != 4])
    training = np.delete(labels, held_out(labels, share), axis=0)
    assert np.ptp(training, axis=0).all()


@pytest.mark.parametrize("calibration", [None, "temperature"])
def test_a_class_that_is_not_held_out_can_be_predicted(calibration):
    y = np.r_[3, Y[1:]]
    voters = [("near", KNeighborsClassifier(1)), ("tree", DecisionTreeClassifier(random_state=0))]
    vote = Vote(voters, voting="soft", cv=0.1, calibration=calibration).fit(X, y)
    assert vote.predict(X[:1]) == [3]


@pytest.mark.parametrize("y", [Y, LABELS], ids=["classes", "labels"])
@pytest.mark.parametrize(("n_groups", "least", "most"), [(100, 54, 66), (3, 200, 200)])
def test_groups_stay_whole(y, n_groups, least, most):
    groups = np.arange(600) % n_groups
    test = held_out(y, groups=groups)
    assert least <= len(test) <= most
    assert not set(groups[test]) & set(np.delete(groups, test))
    assert_array_equal(held_out(y, groups=[f"site {-group}" for group in groups]), test)


def test_groups_of_one_class_each_are_stratified():
    groups = 10 * Y + np.arange(600) % 10
    assert set(Y[held_out(groups=groups)]) == {0, 1, 2}


@pytest.mark.parametrize("groups", [None, np.arange(600) // 4])
def test_rows_of_weight_zero_are_as_if_left_out(groups):
    weight = np.random.default_rng(0).integers(3, size=600).astype(float)
    kept = weight > 0
    vote = Vote(pool()[:1] + spies(), voting="soft", cv=0.2, calibration="classwise")
    whole = clone(vote).fit(X, Y, weight, groups)
    part = vote.fit(X[kept], Y[kept], weight[kept], None if groups is None else groups[kept])
    assert_allclose(whole.predict_proba(FRESH), part.predict_proba(FRESH), atol=1e-6)


def test_routed_metadata_is_cut_to_the_training_rows(routing):
    spy = Spy().set_fit_request(sample_weight=False, note=True)
    groups = np.arange(600) // 5
    vote = Vote([("a", spy), ("b", spy)], cv=0.1)
    vote.fit(X, Y, sample_weight=np.ones(600), groups=groups, note=np.arange(600))
    weight, note = vote.estimators_[0].metadata_
    assert weight is None
    assert_array_equal(note, vote.estimators_[0].rows_)
    assert not set(groups[note]) & set(groups[left_out(vote)])


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_a_kernel_keeps_a_column_for_every_row_of_fit(container):
    on_kernel = [(f"c{C}", SVC(C=C, kernel="precomputed")) for C in (0.01, 0.1)]
    on_rows = [(f"c{C}", SVC(C=C, kernel="linear")) for C in (0.01, 0.1)]
    for kind, y in (Vote, Y), (LabelVote, LABELS):
        vote = kind(on_kernel, cv=0.1).fit(container(X @ X.T), y)
        vote = pickle.loads(pickle.dumps(vote))
        expected = kind(on_rows, cv=0.1).fit(X, y).predict(FRESH)
        assert_array_equal(vote.predict(container(FRESH @ X.T)), expected)
        with pytest.raises(ValueError, match="each of the 600 rows"):
            vote.predict(container(FRESH @ ALL_X.T))


def test_a_voter_that_fails_raises_its_own_error():
    vote = Vote([("bayes", GaussianNB()), ("far", KNeighborsClassifier(580))], cv=0.1)
    with pytest.raises(ValueError, match=r"Voter 'far'.*n_samples_fit = 540"):
        vote.fit(X, Y)
    assert not hasattr(vote, "weights_")


@pytest.mark.parametrize("cv", [0.0, 1.0, -0.1, 5.0, np.nan, np.inf, np.float32(1)])
def test_a_share_outside_the_range_is_refused(cv):
    with pytest.raises(ValueError, match="above 0 and below 1"):
        Vote(pool(), cv=cv).fit(X, Y)


def test_a_race_is_refused():
    with pytest.raises(ValueError, match=r"race=True needs several folds, but cv=0\.1"):
        Vote(pool(), cv=0.1, race=True, max_voters=2).fit(X, Y)


@pytest.mark.parametrize(
    ("y", "cv", "groups", "message"),
    [
        (Y, 0.02, None, "12 of the 600 rows, and at least 20 are needed.*at least 1000 rows"),
        (Y, 0.1, np.zeros(600), "0 of the 600 rows.*Groups stay whole"),
        (np.arange(600) < 2, 0.1, None, "all of one class.*about 10 rows"),
    ],
)
def test_too_few_held_out_rows_keep_the_prior_and_train_on_all(y, cv, groups, message):
    with pytest.warns(UserWarning, match=f"Keeping the prior weights.*{message}"):
        vote = Vote(spies(), cv=cv).fit(X, y, groups=groups)
    assert_allclose(vote.weights_, 1 / 3)
    assert len(left_out(vote)) == 0


@pytest.mark.parametrize("method", ["holdout", "cover", "gaussian"])
def test_certify_needs_rows_that_fit_has_not_seen(method):
    vote = Vote(spies(), cv=0.2).fit(X, Y)
    with pytest.raises(ValueError, match="they are the rows of fit"):
        vote.certify(X, Y, method=method)
    for rows in left_out(vote), vote.estimators_[0].rows_:
        with pytest.raises(ValueError, match="fit has seen many of these rows"):
            vote.certify(X[rows], Y[rows], method=method)
    assert vote.certify(FRESH, ALL_Y[600:], method=method).doubt is None


@pytest.mark.parametrize("cv", [0.1, 3, None])
@pytest.mark.parametrize(
    ("odd", "message"),
    [(None, "missing.*on 15 of"), (np.nan, "missing"), (pd.NA, "missing"), (7, "only strings")],
)
def test_groups_that_cannot_be_sorted_are_refused_by_name(cv, odd, message):
    groups = pd.Series([odd if i % 40 == 0 else str(i % 40) for i in range(600)], dtype=object)
    with pytest.raises(ValueError, match=f"groups .*{message}"):
        Vote(spies(), cv=cv).fit(X, Y, groups=groups)


def patients(n_groups):
    """Five classes that are easy to tell apart, each with this many groups of its own."""
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=3000)
    groups = 100 * y + rng.integers(np.broadcast_to(n_groups, 5)[y])
    return 3 * np.eye(5)[y] + rng.normal(size=(3000, 5)), y, groups


def simple_voters():
    return [("bayes", GaussianNB()), ("tree", DecisionTreeClassifier(max_depth=5, random_state=0))]


SETTINGS_BY_CLASS = [
    {"calibration": "classwise"},
    {"calibration": "classwise", "class_weight": "balanced"},
    {"calibration": "temperature", "decision": "f1_macro"},
]


@pytest.mark.parametrize("options", SETTINGS_BY_CLASS)
@pytest.mark.parametrize("n_groups", [3, 4, 15, [2, 3, 10, 40, 40]])
def test_few_groups_of_one_class_each_bury_no_class(n_groups, options):
    X, y, groups = patients(n_groups)
    vote = Vote(simple_voters(), voting="soft", cv=0.1, **options).fit(X, y, groups=groups)
    assert min(vote.score(X[y == c], y[y == c]) for c in range(5)) > 0.8


def test_skewed_groups_do_not_skew_the_probabilities():
    X, y, groups = patients([2, 3, 10, 40, 40])
    noise = np.random.default_rng(1).normal(size=X.shape)
    vote = Vote(simple_voters(), voting="soft", cv=0.1, calibration="classwise")
    assert_allclose(vote.fit(noise, y, groups=groups).predict_proba(noise).mean(0), 0.2, atol=0.03)


@pytest.mark.parametrize("options", SETTINGS_BY_CLASS)
@pytest.mark.parametrize("cv", [0.1, "one split", None, 3, GroupKFold(4)])
def test_a_class_that_lies_in_one_group_is_still_predicted(cv, options):
    X, y, groups = patients([10, 10, 1, 10, 10])
    if cv == "one split":
        is_test = groups % 100 == 1
        cv = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    with pytest.warns(UserWarning, match=r"y has \[2\], but cv leaves too few of them"):
        vote = Vote(simple_voters(), voting="soft", cv=cv, **options).fit(X, y, groups=groups)
    assert vote.score(X[y == 2], y[y == 2]) > 0.8


@pytest.mark.parametrize("threshold", [0.5, "f1_macro", "f1_micro"])
def test_a_label_that_cannot_be_held_out_is_still_predicted(threshold):
    X, y, groups = patients([10, 10, 1, 10, 10])
    vote = LabelVote(
        simple_voters(), voting="soft", cv=0.1, calibration="classwise", threshold=threshold
    )
    with pytest.warns(UserWarning, match=r"\[2\]") as caught:
        vote.fit(X, np.eye(5, dtype=int)[y], groups=groups)
    is_tuned = threshold != 0.5
    assert len(caught) == 1 + is_tuned
    assert str(caught[0].message).startswith("y has [2]")
    assert ("cannot be tuned well" in str(caught[-1].message)) == is_tuned
    assert vote.predict(X[y == 2])[:, 2].mean() > 0.7


@pytest.mark.parametrize("threshold", [0.5, "f1_macro", "f1_micro"])
def test_a_label_that_lies_in_one_fold_is_still_predicted(threshold):
    X, y, groups = patients([10, 10, 1, 10, 10])
    vote = LabelVote(simple_voters(), voting="soft", calibration="classwise", threshold=threshold)
    with pytest.warns(UserWarning, match=r"y has \[2\], but cv leaves too few"):
        vote.fit(X, np.eye(5, dtype=int)[y], groups=groups)
    assert f1_score(y == 2, vote.predict(X)[:, 2]) > 0.7


def rare_labels(n_positives):
    """A common label, and then labels with these numbers of rows, which do not overlap."""
    labels = np.zeros((1000, 1 + len(n_positives)), dtype=int)
    labels[::2, 0] = 1
    for column, n_rows in enumerate(n_positives, start=1):
        labels[200 * column :, column][:n_rows] = 1
    X = 2 * labels + np.random.default_rng(0).normal(size=labels.shape)
    return X, pd.DataFrame(labels, columns=["common", *(f"in {n}" for n in n_positives)])


@pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
@pytest.mark.parametrize(
    ("threshold", "named"), [("f1_macro", r"\['in 4', 'in 20'\]"), ("f1_micro", r"\['in 4'\]")]
)
def test_labels_with_too_few_held_out_rows_for_a_threshold_are_named(threshold, named, calibration):
    vote = LabelVote(
        simple_voters(), voting="soft", cv=0.1, calibration=calibration, threshold=threshold
    )
    with pytest.warns(UserWarning, match=f"cannot be tuned well for the labels {named}:"):
        vote.fit(*rare_labels([4, 20, 100]))
    assert vote.thresholds_[1] == 0.5


@pytest.mark.parametrize(("cv", "threshold"), [(5, "f1_macro"), (None, "f1_micro"), (0.1, 0.3)])
def test_the_remedies_for_rare_labels_end_the_warning(cv, threshold):
    vote = LabelVote(simple_voters(), voting="soft", cv=cv, threshold=threshold)
    assert vote.fit(*rare_labels([4, 20, 100])).thresholds_[2] != 0.5


def with_scattered_rows(n_scattered):
    """Class 2 lies in one group, but for a few rows in the groups of class 0."""
    X, y, groups = patients([10, 10, 1, 10, 10])
    scattered = np.flatnonzero(y == 2)[:n_scattered]
    groups[scattered] = np.arange(n_scattered) % 10
    return X, y, groups, scattered


@pytest.mark.parametrize("options", SETTINGS_BY_CLASS)
@pytest.mark.parametrize("n_scattered", [2, 10, 60])
@pytest.mark.parametrize("cv", [None, GroupKFold(4), "one split"])
def test_scattered_rows_in_other_groups_do_not_bury_a_class(cv, n_scattered, options):
    X, y, groups, _ = with_scattered_rows(n_scattered)
    if cv == "one split":
        is_test = groups % 100 == 1
        cv = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    with pytest.warns(UserWarning, match=r"y has \[2\], but cv leaves too few of them"):
        vote = Vote(simple_voters(), voting="soft", cv=cv, **options).fit(X, y, groups=groups)
    assert vote.score(X[y == 2], y[y == 2]) > 0.8


def test_scattered_rows_of_little_weight_do_not_bury_a_class():
    X, y, groups, scattered = with_scattered_rows(250)
    weight = np.ones(3000)
    weight[scattered] = 0.001
    vote = Vote(simple_voters(), voting="soft", calibration="classwise")
    with pytest.warns(UserWarning, match=r"y has \[2\]"):
        vote.fit(X, y, weight, groups)
    assert vote.score(X[y == 2], y[y == 2]) > 0.8


@pytest.mark.parametrize("threshold", [0.5, "f1_macro"])
def test_scattered_rows_in_other_groups_do_not_bury_a_label(threshold):
    X, y, groups, _ = with_scattered_rows(2)
    vote = LabelVote(simple_voters(), voting="soft", calibration="classwise", threshold=threshold)
    with pytest.warns(UserWarning, match=r"y has \[2\]"):
        vote.fit(X, np.eye(5, dtype=int)[y], groups=groups)
    assert f1_score(y == 2, vote.predict(X)[:, 2]) > 0.7


def test_a_class_that_lies_in_one_fold_does_not_flatten_the_probabilities():
    X, y, groups = patients([10, 10, 1, 10, 10])
    vote = Vote(simple_voters(), voting="soft", calibration="temperature").fit(X, y, groups=groups)
    assert vote.predict_confidence(X).mean() == pytest.approx(vote.score(X, y), abs=0.03)


@pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
def test_classes_that_are_each_one_group_keep_the_plain_vote(calibration):
    X, y, groups = patients(1)
    vote = Vote(simple_voters(), voting="soft", calibration=calibration)
    with pytest.warns(UserWarning, match="Keeping the prior weights.*each class is one group"):
        vote.fit(X, y, groups=groups)
    equal = VotingClassifier(simple_voters(), voting="soft").fit(X, y)
    assert_allclose(vote.predict_proba(X), equal.predict_proba(X), atol=1e-9)


def test_one_heavy_row_of_a_class_keeps_classwise_calibration():
    y = np.r_[3, Y[1:]]
    weight = np.r_[200, np.ones(599)]
    vote = Vote(simple_voters(), voting="soft", calibration="classwise").fit(X, y, weight)
    temperature = clone(vote).set_params(calibration="temperature").fit(X, y, weight)
    assert not np.allclose(vote.predict_proba(FRESH), temperature.predict_proba(FRESH))


def test_balanced_weights_count_a_class_that_is_not_held_out():
    X, y, groups = patients([10, 10, 1, 10, 10])
    kept = (y != 2) | (np.arange(3000) < 300)
    vote = Vote(simple_voters()[:1], voting="soft", cv=0.1, calibration="temperature")
    by_hand = dict(enumerate(1 / np.bincount(y[kept])))
    found = [
        vote.set_params(class_weight=weights)
        .fit(X[kept], y[kept], groups=groups[kept])
        .predict_proba(X)
        for weights in ("balanced", by_hand)
    ]
    assert_allclose(*found, atol=1e-9)


def test_a_rare_class_with_heavy_rows_is_not_buried():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [600, 396, 4])
    X = rng.normal(size=(1000, 2)) + y[:, None]
    vote = Vote([("nb", GaussianNB())], voting="soft", calibration="classwise", cv=0.1)
    with pytest.warns(UserWarning, match="most of its weight in a few rows"):
        vote.fit(X, y, sample_weight=1000 / np.bincount(y)[y])
    assert set(vote.predict(X)) == {0, 1, 2}


@pytest.mark.parametrize("seed", range(5))
def test_the_share_is_of_the_rows_however_uneven_the_groups(seed):
    rng = np.random.default_rng(seed)
    groups = rng.choice(60, 600, p=rng.dirichlet(np.full(60, 0.5)))
    # Small groups can fill any gap, and the last group overshoots by at most half of itself.
    assert 118 <= len(held_out(cv=0.2, groups=groups)) <= 120 + np.bincount(groups).max() / 2
