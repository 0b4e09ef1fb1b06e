"""The multi-label classifier."""

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score, get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from voters import Lookup, frozen, lookups, pool
from xgboost import XGBClassifier

from mincq_multiclass import (
    CertifiedThresholdClassifier,
    MinCqMulticlassClassifier,
    VacuousBoundWarning,
    cbound_scorer,
    learn_weights,
    voters_from,
)
from mincq_multiclass import MinCqMultiLabelClassifier as Vote

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
votings = pytest.mark.parametrize("voting", ["hard", "soft"])

LR = LogisticRegression(max_iter=1000)
FOREST = RandomForestClassifier(5, random_state=0)
NATIVE = {
    "forest": FOREST,
    "knn": KNeighborsClassifier(),
    "mlp": MLPClassifier(8, max_iter=30, learning_rate_init=0.02, random_state=0),
    "ridge": RidgeClassifier(),
    "one-vs-rest": OneVsRestClassifier(LR),
    "multi-output": MultiOutputClassifier(LR),
    "chain": ClassifierChain(LR, order=[2, 0, 3, 1]),
    "forest chain": ClassifierChain(FOREST),
    "xgboost": XGBClassifier(n_estimators=5, n_jobs=1),
    "piped forest": make_pipeline(StandardScaler(), FOREST),
    "piped chain": make_pipeline(StandardScaler(), ClassifierChain(LR, order=[3, 2, 1, 0])),
}
SINGLE = {
    "lr": LR,
    "piped": make_pipeline(StandardScaler(), GaussianNB()),
    "voting": VotingClassifier(pool()[1:], voting="soft"),
    "lightgbm": LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
}


def own_votes(model, X, voting):
    if voting == "hard" or not hasattr(model, "predict_proba"):
        return model.predict(X)
    output = model.predict_proba(X)
    return np.column_stack([p[:, 1] for p in output]) if isinstance(output, list) else output


@votings
@pytest.mark.parametrize("name", NATIVE)
@pytest.mark.parametrize("cv", [2, "prefit"])
def test_each_multilabel_voter_votes_for_presence(label_data, voting, name, cv):
    X, Y = label_data
    model = clone(NATIVE[name]).fit(X, Y)
    vote = Vote([("v", model)], voting=voting, cv=cv).fit(X, Y)
    assert_allclose(vote.predict_proba(X), own_votes(model, X, voting), atol=1e-11)
    assert type(vote.estimators_[0]) is type(model)
    assert vote.margin_ == "labelwise"


@votings
@pytest.mark.parametrize("name", SINGLE)
def test_single_output_voters_are_fitted_once_per_label(label_data, voting, name):
    X, Y = label_data
    vote = Vote([("v", SINGLE[name])], voting=voting, cv=2).fit(X, Y)
    expected = MultiOutputClassifier(SINGLE[name]).fit(X, Y)
    assert_allclose(vote.predict_proba(X), own_votes(expected, X, voting), atol=1e-11)
    assert_array_equal(vote.estimators_[0].predict(X), expected.predict(X))


@votings
@pytest.mark.parametrize("name", NATIVE | SINGLE)
@pytest.mark.parametrize("n_varying", [0, 1, 2])
def test_constant_labels_are_predicted(label_data, voting, name, n_varying):
    X, Y = label_data
    Y[:, [0, 2]] = 1, 0
    if n_varying < 2:
        Y[:, 3] = 0
    Y[:, 1] = np.arange(200) == 7 if n_varying else 1  # constant in one fold, or overall
    vote = Vote([("v", (NATIVE | SINGLE)[name])], voting=voting, cv=2).fit(X, Y)
    assert_array_equal(vote.predict_proba(X)[:, [0, 2]], Y[:, [0, 2]])
    assert (vote.predict(X) == Y).mean() > 0.85


def test_a_voter_that_needs_every_column_keeps_the_constants(label_data):
    X, Y = label_data
    Y[:, 0] = 1
    model = DummyClassifier(strategy="constant", constant=[1, 1, 0, 1])
    vote = Vote([("v", model)], alpha=np.inf).fit(X, Y)
    assert_array_equal(vote.predict(X[:1]), [[1, 1, 0, 1]])


@votings
@pytest.mark.parametrize("columns", [[0, 1, 2, 3], [0, 1], [0], [2], [1]])
@pytest.mark.parametrize("signed", [False, True])
def test_fitted_forests_with_constant_or_signed_labels(label_data, voting, columns, signed):
    X, Y = label_data
    Y[:, [0, 2]] = 1, 0
    Y = Y[:, columns]
    forest = clone(FOREST).fit(X, (2 * Y - 1 if signed else Y).squeeze())
    expected = (forest.predict(X) == 1).reshape(Y.shape)
    for voters in [("forest", forest)], voters_from(forest):
        vote = Vote(voters, voting=voting, cv="prefit", alpha=np.inf).fit(X, Y)
        assert_array_equal(vote.predict(X), expected)


@votings
@pytest.mark.parametrize("margin", ["labelwise", "joint"])
def test_weights_and_bounds_come_from_out_of_fold_votes(label_data, voting, margin):
    X, Y = label_data[0], label_data[1][:, :2]
    weight, cv = np.linspace(1, 3, 200), KFold(3)
    votes = np.empty((200, 3, 2))
    for train, test in cv.split(X):
        for j, (_, model) in enumerate(pool()):
            model = model if j == 2 else MultiOutputClassifier(model)
            model.fit(X[train], Y[train], sample_weight=weight[train])
            votes[test, j] = own_votes(model, X[test], voting)
    omega = 2 if margin == "labelwise" else 50
    vote = Vote(pool(), voting=voting, margin=margin, omega=omega, cv=cv).fit(X, Y, weight)
    expected = learn_weights(votes, Y, margin=margin, omega=omega, sample_weight=weight)
    assert vote.margin_ == margin
    assert_allclose(vote.weights_, expected.weights, atol=1e-9)
    literal = oracles.multilabel_bounds(vote.predict_proba(X), Y, 2, weight)
    assert vote.cbound_score(X, Y, sample_weight=weight).as_dict() == pytest.approx(literal)


def test_joint_steps_down_to_labelwise(label_data):
    with pytest.warns(VacuousBoundWarning, match="under 0.5 labels wrong per row"):
        vote = Vote(pool(), margin="joint").fit(*label_data)
    assert vote.margin_ == "labelwise"
    assert_array_equal(vote.weights_, Vote(pool()).fit(*label_data).weights_)


@votings
@pytest.mark.parametrize("margin", ["labelwise", "joint"])
def test_one_label_equals_two_classes(data, voting, margin):
    X, y = data[0], data[1] % 2
    for voters in pool(), frozen(pool(), X[:99], y[:99]):
        options = {"voting": voting, "cv": KFold(4)}
        classes = MinCqMulticlassClassifier(voters, **options).fit(X, y)
        label = Vote(voters, margin=margin, **options).fit(X, y[:, None])
        assert_allclose(label.weights_, classes.weights_, atol=1e-9)
        assert_array_equal(label.predict(X), classes.predict(X)[:, None])
        assert cbound_scorer(label, X, y[:, None]) == pytest.approx(
            -classes.cbound_score(X, y).omega_bound
        )


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        pl.DataFrame,
        lambda Y: pd.DataFrame(Y).astype("boolean"),
        lambda Y: Y.astype(bool),
        lambda Y: Y.astype(np.float32),
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.coo_array,
    ],
)
def test_any_form_of_y_gives_a_dense_matrix(label_data, form):
    X, Y = label_data
    vote, expected = (Vote(pool()[1:], cv=2).fit(X, target) for target in (form(Y), Y))
    assert_array_equal(vote.predict(X), expected.predict(X), strict=True)
    assert vote.predict(X).dtype == int
    assert vote.score(X, form(Y)) == (vote.predict(X) == Y).all(axis=1).mean()


@pytest.mark.parametrize("form", [sparse.csr_matrix, lambda P: P * 1.0, pd.DataFrame])
def test_odd_predictions_from_voters(form):
    class Odd(Lookup):
        def predict(self, X):
            return form(super().predict(X))

    votes, Y = oracles.random_label_votes(0, k=1)
    X = np.arange(60)[:, None]
    vote = Vote([("odd", Odd(votes[:, 0], range(3), multilabel=True))], cv="prefit").fit(X, Y)
    assert_array_equal(vote.predict(X), votes[:, 0])


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_input(label_data, container):
    X, Y = label_data
    vote, dense = (Vote(pool()[::2], cv=2).fit(x, Y) for x in (container(X), X))
    assert_allclose(vote.predict_proba(container(X)), dense.predict_proba(X), atol=0.02)


def test_outputs_agree_and_a_tie_is_absent():
    votes, Y = oracles.random_label_votes(0, k=3)
    voters, X = lookups(votes, 3, multilabel=True)
    vote = Vote(voters, cv="prefit", weights=[0.1, 0.2, 0.3], alpha=np.inf).fit(X, Y)
    counts = np.array([1, 2, 3]) @ votes
    assert (counts == 3).any()
    assert_array_equal(vote.predict(X), counts > 3)
    assert_array_equal(np.sign(vote.decision_function(X)), np.sign(counts - 3))
    assert_array_equal(vote.transform(X), votes.reshape(60, 9))
    assert vote.get_feature_names_out()[4] == "mincqmultilabelclassifier_v1_1"
    assert_array_equal(vote.classes_, range(3))
    tags = get_tags(vote)
    assert (tags.classifier_tags.multi_label, tags.classifier_tags.multi_class) == (True, False)
    assert (tags.target_tags.multi_output, tags.target_tags.single_output) == (True, False)


@pytest.mark.parametrize("n_labels", [2, 4])
def test_pipelines_searches_and_scorers(label_data, n_labels):
    X, Y = label_data[0], label_data[1][:, :n_labels]
    model = make_pipeline(StandardScaler(), Vote(pool()[1:], voting="soft", cv=2))
    grid = {"mincqmultilabelclassifier__omega": [2, 4]}
    search = GridSearchCV(model, grid, scoring=cbound_scorer, cv=2, error_score="raise").fit(X, Y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    best = search.best_estimator_
    shares = best.predict_proba(X)
    assert search.score(X, Y) == pytest.approx(
        -oracles.multilabel_bounds(shares, Y)["hamming_bound"]
    )
    assert get_scorer("roc_auc")(best, X, Y) == pytest.approx(roc_auc_score(Y, shares))
    f1 = {"average": "samples", "zero_division": 0}
    with pytest.warns(UserWarning, match="ill-defined"):
        assert get_scorer("f1_samples")(best, X, Y) == f1_score(Y, shares > 0.5, **f1)
    predicted = cross_val_predict(model, X, Y, cv=2)
    assert_array_equal(
        cross_val_predict(model, X, Y, cv=2, method="predict_proba") > 0.5, predicted
    )


def test_the_scorer_reads_other_multilabel_classifiers(label_data):
    X, Y = label_data
    forest = clone(FOREST).fit(X, Y)
    literal = oracles.multilabel_bounds(own_votes(forest, X, "soft"), Y)
    assert cbound_scorer(forest, X, Y) == pytest.approx(-literal["hamming_bound"])


@votings
def test_a_fitted_voter_of_one_output_is_refused(label_data, voting):
    X, Y = label_data
    with pytest.raises(ValueError, match=r"Voter 'lr'.*each of the 2 labels"):
        Vote(frozen(pool(), X, Y[:, 0]), voting=voting).fit(X, Y[:, :2])


def test_errors_in_training_name_the_voter_and_the_cause(label_data):
    X, Y = label_data
    with pytest.raises(ValueError, match=r"(?s)Voter 'v'.*max_depth"):
        Vote([("v", MultiOutputClassifier(DecisionTreeClassifier(max_depth=-1)))]).fit(X, Y)
    with pytest.warns(UserWarning, match=r"\['v'\] do not support sample weights"):
        Vote([("v", MultiOutputClassifier(KNeighborsClassifier()))]).fit(X, Y, np.ones(200))
    with pytest.raises(ValueError, match="y has 3 labels; the model has 4"):
        Vote(pool()[1:]).fit(X, Y).cbound_score(X, Y[:, :3])


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        ([0, 1, 2], "MinCqMulticlassClassifier"),
        ([[0], [1], [2]], "MinCqMulticlassClassifier"),
        ([["a"], ["a", "b"], []], "MultiLabelBinarizer"),
        ([["a", "b"], ["a", "c"], ["b", "c"]], "MultiLabelBinarizer"),
        (pd.Series([{1}, {1, 2}, {2}]), "MultiLabelBinarizer"),
        ([[0, 1], [np.nan, 1], [1, 0]], "NaN"),
        ([[0, 1], [None, 1], [1, 0]], "NaN"),
        ([[0, 1], [-1, 1], [1, 0]], "only 0 and 1"),
    ],
)
def test_bad_targets_name_the_cause(Y, message):
    with pytest.raises(ValueError, match=message):
        Vote(pool()).fit(np.eye(3), Y)


def named_inner_vote(names):
    X = np.random.default_rng(0).normal(size=(600, 3))
    Y = pd.DataFrame(X > 0, columns=sorted(names)).astype(int)
    inner = Vote([("linear", LogisticRegression())], voting="soft").fit(X[:200], Y[names][:200])
    return inner, X, Y


def test_certified_thresholds_as_a_voter_are_matched_by_name():
    inner, X, Y = named_inner_vote(["c", "a", "b"])
    flags = CertifiedThresholdClassifier(inner, min_recall=0.8).fit(X[200:400], Y[200:400])
    outer = Vote([("flags", flags)], cv="prefit").fit(X[400:], Y[400:])
    assert_array_equal(outer.predict(X), flags.predict(X)[:, [1, 2, 0]])


@pytest.mark.parametrize("names", [["c", "a", "b"], [2, 0, 1]])
def test_a_voter_with_label_names_beside_a_y_without_is_checked(names):
    inner, X, Y = named_inner_vote(names)
    voters = [("inner", FrozenEstimator(inner))]
    with pytest.raises(ValueError, match=r"'inner'.*another order"):
        Vote(voters).fit(X[200:], pd.DataFrame(Y[200:].to_numpy()))
    with pytest.raises(ValueError, match=r"'middle'.*'inner'.*another order"):
        Vote([("middle", Vote(voters))]).fit(X[200:], Y[200:])


@pytest.mark.parametrize("names", [[0, 1, 2], ["0", "1", "2"], ["tag_0", "tag_1", "tag_2"]])
def test_names_that_number_the_labels_put_certified_thresholds_on_the_right_one(names):
    X = np.random.default_rng(0).normal(size=(900, 3))
    Y = pd.DataFrame(X > [0, 0.5, 1]).astype(int)
    vote = Vote([("linear", LogisticRegression())], voting="soft").fit(X[:200], Y[:200])
    expected = CertifiedThresholdClassifier(vote, min_recall={2: 0.8}).fit(X[200:], Y[200:])
    reordered = Y.set_axis(names, axis=1).iloc[:, [1, 2, 0]]
    flags = CertifiedThresholdClassifier(vote, min_recall={names[2]: 0.8})
    flags.fit(X[200:], reordered[200:])
    assert_array_equal(flags.recall_thresholds_, expected.recall_thresholds_)
    assert flags.score(X, reordered) == expected.score(X, Y)


@pytest.mark.parametrize("order", [["b", "c", "a"], ["b", "a", "c"]])
def test_fitted_voters_with_labels_in_another_order_are_refused(order):
    inner, X, Y = named_inner_vote(["a", "b", "c"])
    with pytest.raises(ValueError, match=r"'linear'.*another order"):
        Vote(inner.named_estimators_, cv="prefit").fit(X[200:], Y[order][200:])


@pytest.mark.filterwarnings("ignore::mincq_multiclass.VacuousBoundWarning")
@pytest.mark.parametrize("n_labels", [2, 5, 100])
@pytest.mark.parametrize("flip", [0.02, 0.3, 0.5])
def test_poor_voters_on_labels_that_are_alike_are_not_refused(n_labels, flip):
    rng = np.random.default_rng(0)
    Y = rng.normal(size=(300, 1)) + 0.3 * rng.normal(size=(300, n_labels)) > 0.5
    votes = Y[:, None] ^ (rng.random((300, 20, n_labels)) < flip)
    voters, rows = lookups(votes.astype(float), n_labels, multilabel=True)
    assert len(Vote(voters, cv="prefit").fit(rows, Y).weights_) == 20


def test_certified_thresholds_refuse_a_foreign_model_with_labels_in_another_order():
    X = np.random.default_rng(0).normal(size=(900, 3))
    Y = pd.DataFrame(X > 0, columns=["a", "b", "c"]).astype(int)
    model = OneVsRestClassifier(LogisticRegression()).fit(X[:200], Y[:200])
    flags = CertifiedThresholdClassifier(model, min_recall={"a": 0.8})
    with pytest.raises(ValueError, match="vote for 'c' fits the rows of 'b' far better"):
        flags.fit(X[200:], Y[["b", "c", "a"]][200:])
