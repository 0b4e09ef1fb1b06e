"""Folds, labels and inputs, for voters that `fit` trains."""

import pickle

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import DataConversionWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from voters import pool
from xgboost import XGBClassifier

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import VacuousBoundWarning, learn_weights
from mincq_multiclass._voters.folds import make_folds


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("margin", ["omega", "strength"])
def test_weights_come_from_out_of_fold_votes(data, voting, margin):
    X, y = data
    weight = np.random.default_rng(0).random(240)
    method = "predict_proba" if voting == "soft" else "predict"
    params = {"sample_weight": weight}
    votes = [cross_val_predict(m, X, y, method=method, params=params) for _, m in pool()]
    expected = learn_weights(np.stack(votes, axis=1), y, margin=margin, sample_weight=weight)
    voters = pool()
    vote = Vote(voters, voting=voting, margin=margin).fit(X, y, weight)
    assert_allclose(vote.weights_, expected.weights, atol=1e-9)
    assert (vote.omega_, vote.alpha_, vote.margin_) == (expected.omega, expected.alpha, margin)
    assert vote.objective_ == pytest.approx(expected.objective)
    assert_allclose(vote.estimators_[1].theta_, GaussianNB().fit(X, y, weight).theta_)
    assert not hasattr(voters[0][1], "coef_")
    literal = oracles.multiclass_bounds(vote.predict_proba(X), y, 3, weight)
    assert vote.cbound_score(X, y, omega=3, sample_weight=weight).as_dict() == pytest.approx(
        literal
    )


def test_a_memorising_voter_does_not_take_the_weight():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = np.where(rng.random(600) < 0.3, rng.integers(3, size=600), X.argmax(axis=1))
    vote = Vote([("1nn", KNeighborsClassifier(1)), ("lr", LogisticRegression())]).fit(X, y)
    assert vote.named_estimators_["1nn"].score(X, y) == 1
    assert vote.named_weights_["1nn"] < 0.3


def test_fit_steps_down_and_does_not_fail(data):
    voters = [("a", GaussianNB(var_smoothing=10)), ("b", GaussianNB(var_smoothing=100))]
    with pytest.warns(VacuousBoundWarning, match="omega=3 instead") as caught:
        vote = Vote(voters, voting="soft", omega=2).fit(*data)
    assert (vote.omega, vote.omega_, caught.pop(VacuousBoundWarning).filename) == (2, 3, __file__)


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize(
    "cv",
    [
        GroupKFold(3),
        TimeSeriesSplit(3),
        ShuffleSplit(3, random_state=np.random.RandomState(0)),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ],
)
def test_any_splitter_pools_its_test_rows(data, cv, routed):
    X, y = data
    groups = np.arange(240) % 7 if isinstance(cv, GroupKFold) else None
    before = pickle.dumps(cv)
    with config_context(enable_metadata_routing=routed):
        vote = Vote(pool(), cv=cv).fit(X, y, groups=groups)
    assert pickle.dumps(cv) == before
    folds = list(pickle.loads(before).split(X, y, groups))
    votes = [
        np.column_stack([m.fit(X[train], y[train]).predict(X[test]) for _, m in pool()])
        for train, test in folds
    ]
    truth = np.concatenate([y[test] for _, test in folds])
    assert_allclose(vote.weights_, learn_weights(np.vstack(votes), truth).weights)
    assert_array_equal(Vote(pool(), cv=folds).fit(X, y).weights_, vote.weights_)


@pytest.mark.parametrize(
    "target",
    [np.arange(40) % 3, np.arange(40) // 2, np.r_[np.zeros(39), 1], np.eye(4)[np.arange(40) // 10]],
)
@pytest.mark.parametrize("n_groups", [None, 2, 3, 13])
def test_default_folds_test_each_row_once_and_keep_groups_whole(target, n_groups):
    groups = n_groups and np.array([f"g{i % n_groups}" for i in range(40)])
    folds = make_folds(None, target, target, {"groups": groups})
    assert 2 <= len(folds) <= 5
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(40))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(40))
        if n_groups:
            assert not set(groups[train]) & set(groups[test])
        elif target.ndim == 2:
            assert_array_equal(target[test].sum(axis=0), 2)


@pytest.mark.parametrize("routed", [False, True])
def test_groups_keep_copies_of_a_row_from_rewarding_memory(data, routed):
    X, y = np.tile(data[0], (2, 1)), np.tile(data[1], 2)
    vote = Vote([("1nn", KNeighborsClassifier(1)), ("nb", GaussianNB())])
    assert vote.fit(X, y).weights_[0] > 0.95
    with config_context(enable_metadata_routing=routed):
        assert vote.fit(X, y, groups=np.arange(480) % 240).weights_[0] < 0.8


@pytest.mark.parametrize(
    ("n", "options", "groups", "reason"),
    [(6, {}, None, "under 20 rows"), (60, {}, [0] * 60, "no split"), (60, {"cv": []}, None, "no")],
)
def test_without_folds_the_prior_stays(data, n, options, groups, reason):
    X, y = data[0][:n], np.arange(n) % 3
    vote = Vote(pool(), weights=[1, 1, 2], **options)
    with pytest.warns(UserWarning, match=f"Keeping the prior.*{reason}"):
        vote.fit(X, y, groups=groups)
    assert (vote.weights_.tolist(), vote.margin_) == ([0.25, 0.25, 0.5], "prior")
    assert vote.score(X, y) > 0.5
    with pytest.raises(ValueError, match="above max_weight"):
        vote.set_params(max_weight=0.4).fit(X, y, groups=groups)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("others", [1, 2])
def test_rare_classes_and_folds_with_one_class(data, voting, others):
    X, y = data[0], np.array(["a", "z"])[data[1] % others]
    y[0] = "m"
    voters = [pool()[0], pool()[2], ("xgb", XGBClassifier(n_estimators=3, n_jobs=1))]
    voters.append(("lgbm", LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1)))
    frame = pd.DataFrame(X, columns=list("abcdef"))
    vote = Vote(voters, voting=voting).fit(frame, y)
    assert vote.margin_ == "omega"
    assert vote.classes_.tolist() == ["a", "m", "z"][: others + 1]
    assert vote.score(frame, y) > 0.7


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_xgboost_votes_by_label_when_a_fold_lacks_a_middle_class(data, voting):
    X, y = data
    cv = [(np.flatnonzero(y[:160] != 1), np.arange(160, 240))]
    xgb = XGBClassifier(n_estimators=5, n_jobs=1)
    labels = np.array(["ant", "bee", "cat"])
    vote = Vote([("xgb", xgb)], voting=voting, cv=cv).fit(X, labels[y])
    assert_array_equal(vote.predict(X), labels[clone(xgb).fit(X, y).predict(X)])
    assert isinstance(vote.estimators_[0], XGBClassifier)
    train, test = cv[0]
    two = clone(xgb).fit(X[train], y[train] // 2)
    shares = two.predict_proba(X[test]) if voting == "soft" else np.eye(2)[two.predict(X[test])]
    z = oracles.own_share(np.insert(shares, 1, 0, axis=1), y[test]) - 1 / 3
    assert vote.objective_ == pytest.approx(oracles.cbound(z), abs=1e-6)


@pytest.mark.parametrize("labels", [[1, 2, 3, 4], ["a", "b", "c", "rare"]])
@pytest.mark.parametrize("nested", [False, True])
def test_class_weight_names_labels(data, labels, nested):
    X, y = data[0], np.array(labels)[data[1]]
    y[0] = labels[3]
    model = LogisticRegression(class_weight={labels[0]: 10, labels[3]: 2}, max_iter=1000)
    model = make_pipeline(StandardScaler(), model) if nested else model
    vote = Vote([("lr", model)], voting="soft").fit(X, y)
    assert_allclose(vote.predict_proba(X), clone(model).fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(class_weight={0: 5}),
        make_pipeline(StandardScaler(), LogisticRegression(class_weight={0: 5})),
        GridSearchCV(LogisticRegression(), {"class_weight": [{0: 5}]}),
        DummyClassifier(strategy="constant", constant=0),
    ],
)
def test_parameters_that_name_labels_are_never_read_as_codes(data, model):
    with pytest.raises(ValueError, match=r"(?s)Voter 'v'.*by their labels in y"):
        Vote([("v", model)]).fit(data[0], data[1] + 1)


def test_the_first_error_is_raised_when_codes_fail_too(data):
    class Fussy(GaussianNB):
        def fit(self, X, y):
            raise ValueError(f"cannot fit {y.min()}")

    with pytest.raises(ValueError, match="Voter 'v': cannot fit 5"):
        Vote([("v", Fussy())]).fit(data[0], data[1] + 5)


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        OneVsRestClassifier(GaussianNB()),
    ],
)
def test_a_voter_that_takes_no_sample_weight(data, model):
    vote = Vote([("nb", GaussianNB()), ("odd", model)])
    assert vote.fit(*data, sample_weight=None).margin_ == "omega"
    (X, y), weight = data, np.random.default_rng(0).random(240)
    with pytest.warns(UserWarning, match=r"\['odd'\] do not support sample weights"):
        vote.fit(X, y, sample_weight=weight)
    weighted = cross_val_predict(GaussianNB(), X, y, params={"sample_weight": weight})
    votes = np.column_stack([weighted, cross_val_predict(model, X, y)])
    assert_allclose(vote.weights_, learn_weights(votes, y, sample_weight=weight).weights)


def test_without_predict_proba_a_soft_vote_is_hard(data):
    X, y = data
    vote = Vote([("ridge", RidgeClassifier()), ("nb", GaussianNB())], voting="soft").fit(X, y)
    assert_array_equal(vote.transform(X)[:, :3], np.eye(3)[RidgeClassifier().fit(X, y).predict(X)])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_reach_the_voters_and_are_sliced_by_position(data, library):
    X, y = data
    columns = {"x": X[:, 0], "z": X[:, 1], "kind": np.where(X[:, 2] > 0, "up", "down")}
    index = np.random.default_rng(0).permutation(240) // 2
    frame = pd.DataFrame(columns, index=index) if library == "pandas" else pl.DataFrame(columns)
    target = pd.Series(y, index=index) if library == "pandas" else pl.Series(y)
    encoder = OneHotEncoder(sparse_output=False)
    prepare = make_column_transformer((encoder, ["kind"]), ("passthrough", ["x", "z"]))
    vote = Vote([(name, make_pipeline(prepare, m)) for name, m in pool()]).fit(frame, target)
    plain = np.column_stack([X[:, 2] <= 0, X[:, 2] > 0, X[:, :2]])
    expected = Vote(pool()).fit(plain, y)
    assert_allclose(vote.weights_, expected.weights_)
    many = np.tile(np.arange(240), 150)
    long = frame.iloc[many] if library == "pandas" else frame[many]
    assert_array_equal(vote.predict(long), expected.predict(plain[many]))


def test_raw_text():
    texts, y = ["good fine day", "bad awful day", "so so"] * 10, ["up", "down", "flat"] * 10
    voters = [(f"v{a}", make_pipeline(CountVectorizer(), MultinomialNB(alpha=a))) for a in (1, 2)]
    vote = Vote(voters).fit(texts, y)
    assert vote.predict(["awful", "fine"]).tolist() == ["down", "up"]
    assert not hasattr(vote, "n_features_in_")


def test_missing_values_and_coo_matrices(data):
    X, y = data
    holes = np.where(X > 2, np.nan, X)
    voters = [
        ("tree", DecisionTreeClassifier()),
        ("hgb", HistGradientBoostingClassifier(max_iter=5)),
    ]
    assert Vote(voters).fit(holes, y).score(holes, y) > 0.7
    dense, coo = (Vote(pool()[::2]).fit(x, y) for x in (X, sparse.coo_matrix(X)))
    assert_allclose(coo.weights_, dense.weights_)
    assert_array_equal(coo.predict(sparse.coo_array(X)), dense.predict(X))


def test_precomputed_kernels_are_sliced_on_both_axes(data):
    X, y = data
    kernel, linear = (
        Vote([(f"C{C}", SVC(kernel=name, C=C)) for C in (0.01, 1)])
        for name in ("precomputed", "linear")
    )
    assert_allclose(kernel.fit(X @ X.T, y).weights_, linear.fit(X, y).weights_)
    assert_allclose(cross_val_score(kernel, X @ X.T, y, cv=2), cross_val_score(linear, X, y, cv=2))
    with pytest.raises(ValueError, match="square kernel"):
        kernel.fit(X, y)


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda y: y.astype(bool), "b"),
        (lambda y: pd.Series(y, dtype="boolean"), "b"),
        (lambda y: pd.Series(y + 5, dtype="Int64"), "i"),
        (lambda y: pd.Series(y - 5, dtype="category"), "i"),
        (lambda y: pd.Categorical.from_codes(y, ["z", "a", "unused"]), "O"),
        (lambda y: pl.Series(np.array(["z", "a"])[y], dtype=pl.Categorical), "OU"),
        (lambda y: y.astype(object), "i"),
        (lambda y: y * 2.0, "f"),
    ],
)
def test_the_same_labels_come_back(data, make, kind):
    X, y = data[0], data[1] % 2
    target = make(y)
    vote = Vote(pool(), voting="soft").fit(X, target)
    expected = np.asarray(make(Vote(pool(), voting="soft").fit(X, y).predict(X)))
    assert vote.predict(X).dtype.kind in kind
    assert vote.predict(X).tolist() == expected.tolist()
    assert vote.score(X, target) == pytest.approx(1 - vote.cbound_score(X, target).risk)


def test_a_column_of_labels_warns(data):
    X, y = data
    with pytest.warns(DataConversionWarning):
        assert Vote(pool()).fit(X, y[:, None]).predict(X).shape == (240,)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, np.nan, 1], "NaN"),
        (["a", "b", np.nan, "a"], "missing"),
        (["a", "b", None, "a"], "missing"),
        (pd.Series([0, 1, None, 1], dtype="Int64"), "NaN"),
        (pd.Series(["a", "b", None, "a"], dtype="string"), "missing"),
        ([0.1, 0.2, 0.3, 0.4], "continuous"),
        (["a", 1, "b", 2], "only strings or only numbers"),
        ([3, 3, 3, 3], "only one class"),
        ([0, 1, 0], "inconsistent numbers"),
        (np.eye(4), "MinCqMultiLabelClassifier"),
        (sparse.eye(4), "MinCqMultiLabelClassifier"),
        ([["a"], ["a", "b"], [], ["b"]], "MultiLabelBinarizer"),
    ],
)
def test_bad_targets_name_the_cause(y, message):
    with pytest.raises(ValueError, match=message):
        Vote(pool()).fit(np.eye(4), y)
