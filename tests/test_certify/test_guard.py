"""`certify` refuses rows that the model has seen, and takes fresh ones in silence."""

import io
import pickle
import warnings

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from voters import frozen, pool
from xgboost import XGBClassifier

from mincq_multiclass import (
    CascadeClassifier,
    CertifiedThresholdClassifier,
    CoverageDisplay,
    MinCqMultiLabelClassifier,
    voters_from,
)
from mincq_multiclass import MinCqMulticlassClassifier as Vote

# Some samples here are too small for max_risk, which says so.
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore:No threshold can be certified"
)
X, y = make_classification(3000, 8, n_informative=5, n_classes=3, flip_y=0.2, random_state=0)
TRAIN, WEIGH, FRESH = np.split(np.arange(3000), 3)
SHUFFLED = np.random.default_rng(0).permutation(TRAIN)


def forest(n=20, kind=RandomForestClassifier, **options):
    return kind(n_estimators=n, random_state=0, **options)


def assert_alarm(vote, X, y, **options):
    """The rows are refused. Unless they are those of `fit`, the user can vouch for them."""
    with pytest.raises(ValueError, match=r"do not look fresh: .*assume_fresh") as refusal:
        vote.certify(X, y, **options)
    if "cannot vouch" in str(refusal.value):
        with pytest.raises(ValueError, match="they are the rows of fit"):
            vote.certify(X, y, assume_fresh=True, **options)
        return
    certificate = vote.certify(X, y, assume_fresh=True, **options)
    assert certificate.doubt in str(refusal.value)
    assert f"this is doubtful: {certificate.doubt}." in str(certificate)


@pytest.fixture(
    scope="module",
    params=[
        forest(),
        forest(kind=ExtraTreesClassifier),
        forest(kind=BaggingClassifier),
        forest(100),
    ],
    ids=["forest", "extra", "bagging", "large forest"],
)
def ensemble(request):
    return request.param.fit(X[TRAIN], y[TRAIN])


@pytest.mark.parametrize("rows", [TRAIN, SHUFFLED, TRAIN[300:]], ids=["all", "shuffled", "some"])
def test_the_training_rows_of_an_ensembles_members(ensemble, rows):
    vote = Vote(voters_from(ensemble)).fit(X[WEIGH], y[WEIGH])
    for method in "holdout", "cover":
        assert_alarm(vote, X[rows], y[rows], method=method)
    assert vote.certify(X[WEIGH], y[WEIGH], method="cover").doubt is None
    assert vote.certify(X[FRESH], y[FRESH]).doubt is None


@pytest.mark.parametrize("options", [{"max_depth": 6}, {"min_samples_leaf": 5}])
def test_trees_that_do_not_memorise_are_caught_by_their_samples(options):
    voters = voters_from(forest(**options).fit(X[TRAIN], y[TRAIN]))
    vote = Vote(voters, voting="soft", alpha=np.inf).fit(X[TRAIN], y[TRAIN])
    assert_alarm(vote, X[TRAIN], y[TRAIN], method="cover")


@pytest.mark.parametrize("method", ["holdout", "cover"])
@pytest.mark.parametrize(
    "models",
    [
        [forest(100), forest(kind=ExtraTreesClassifier)],
        [forest(15), forest(10, max_features=1)],
        [KNeighborsClassifier(1), DecisionTreeClassifier(random_state=0)],
        [HistGradientBoostingClassifier()],
    ],
)
def test_fitted_voters_on_their_own_training_rows(models, method):
    voters = frozen([(f"v{j}", model) for j, model in enumerate(models)], X[TRAIN], y[TRAIN])
    vote = Vote(voters, voting="soft", alpha=np.inf).fit(X[TRAIN], y[TRAIN])
    assert_alarm(vote, X[TRAIN], y[TRAIN], method=method)
    assert vote.certify(X[FRESH], y[FRESH]).doubt is None


@pytest.mark.parametrize(
    "model",
    [
        forest(5),
        forest(5, ExtraTreesClassifier, min_samples_leaf=2),
        forest(5, BaggingClassifier, max_features=0.7),
        make_pipeline(StandardScaler(), forest(5)),
        DecisionTreeClassifier(min_samples_leaf=2, random_state=0),
    ],
)
def test_trees_that_err_on_their_training_rows_are_caught_by_their_leaves(model):
    vote = Vote(frozen([("v", model)], X[TRAIN], y[TRAIN])).fit(X[SHUFFLED], y[SHUFFLED])
    assert vote.score(X[TRAIN], y[TRAIN]) < 1
    for rows in SHUFFLED, np.r_[FRESH[:300], TRAIN]:
        assert_alarm(vote, X[rows], y[rows], method="cover")
    assert vote.certify(X[FRESH], y[FRESH]).doubt is None


def test_multilabel_forests_on_their_own_training_rows():
    X, Y = make_multilabel_classification(1000, random_state=0)
    model = forest().fit(X[:500], Y[:500])
    for voters in voters_from(model), frozen([("f", forest(100))], X[:500], Y[:500]):
        vote = MinCqMultiLabelClassifier(voters, alpha=np.inf).fit(X[:500], Y[:500])
        assert_alarm(vote, X[:500], Y[:500], method="cover")
        assert vote.certify(X[500:], Y[500:]).doubt is None


@pytest.mark.parametrize("voters", [[("forest", forest())], pool()], ids=["memorising", "smooth"])
@pytest.mark.parametrize("options", [{}, {"max_risk": 0.2}, {"loss": "balanced"}])
def test_fits_rows_in_another_order_or_among_others(voters, options):
    vote = Vote(voters, voting="soft").fit(X[TRAIN], y[TRAIN])
    mixed = np.r_[FRESH, TRAIN[:100]]
    for rows in TRAIN[::-1], TRAIN[1:], TRAIN[:50], np.arange(3000), mixed:
        assert_alarm(vote, X[rows], y[rows], **options)
    assert vote.certify(X[FRESH], y[FRESH], **options).doubt is None


def test_fits_rows_after_a_transform_that_was_fitted_again():
    scaled = StandardScaler().fit_transform(X[TRAIN])
    vote = Vote([("forest", forest()), *pool()], voting="soft").fit(scaled, y[TRAIN])
    assert_alarm(vote, StandardScaler().fit(X).transform(X[TRAIN]), y[TRAIN])


@pytest.mark.parametrize(
    "change",
    [
        pd.DataFrame.convert_dtypes,
        lambda frame: pd.read_csv(io.StringIO(frame.to_csv(index=False))),
        lambda frame: pl.DataFrame(frame.to_dict("list")),
        lambda frame: frame.assign(id=range(len(frame))),
        lambda frame: frame[frame.columns[::-1]],
        lambda frame: frame.assign(kind=pd.Series(map(np.str_, frame["kind"]), dtype=object)),
        lambda frame: frame.astype({"kind": "category", "a": "float32"}),
    ],
    ids=["nullable", "csv", "polars", "added", "reordered", "np.str_", "narrow"],
)
def test_fits_frame_in_another_form(change):
    frame = pd.DataFrame(X[:, :3], columns=list("abc"))
    frame = frame.assign(kind=np.where(X[:, 3] > 0, "up", "down"), count=X[:, 4].astype(int))
    encoder = OneHotEncoder(sparse_output=False)
    prepare = make_column_transformer((encoder, ["kind"]), (StandardScaler(), ["a", "b", "c"]))
    vote = Vote([("nb", make_pipeline(prepare, GaussianNB()))]).fit(frame[:1000], y[:1000])
    assert_alarm(vote, change(frame[:1000]), y[:1000])
    assert vote.certify(change(frame[1000:].reset_index(drop=True)), y[1000:]).doubt is None


def test_fresh_rows_that_are_repeated():
    vote = Vote(pool()).fit(X[TRAIN], y[TRAIN])
    rows = FRESH[:100].repeat(20)
    assert_alarm(vote, X[rows], y[rows])


def test_fits_rows_can_be_vouched_for_only_if_nothing_was_learned_from_them():
    voters = frozen(pool(), X[TRAIN], y[TRAIN])
    vote = Vote(voters, alpha=np.inf).fit(X[WEIGH], y[WEIGH])
    assert doubt_of(vote, X[WEIGH], y[WEIGH]) == "they are the rows of fit"
    assert doubt_of(vote, X[WEIGH[::-1]], y[WEIGH[::-1]]) == "fit has seen many of these rows"
    for options in {"alpha": 0}, {"calibration": "temperature"}, {"max_voters": 2}:
        vote = Vote(voters, **{"alpha": np.inf} | options).fit(X[WEIGH], y[WEIGH])
        with pytest.raises(ValueError, match=r"cannot vouch.*'cover'.*calibration=None.*never saw"):
            vote.certify(X[WEIGH], y[WEIGH], assume_fresh=True)
        for rows in WEIGH, WEIGH[::-1]:
            assert_alarm(vote, X[rows], y[rows])
        assert vote.certify(X[WEIGH], y[WEIGH], method="cover").doubt is None


@pytest.mark.parametrize("levels", [2, 4, 8, 30])
@pytest.mark.parametrize("seed", range(3))
def test_no_alarm_on_discrete_data_whose_rows_recur(levels, seed):
    rng = np.random.default_rng(seed)
    X = rng.zipf(1.5, size=(6000, 3)) % levels
    y = np.where(rng.random(6000) < 0.1, rng.integers(3, size=6000), X.sum(axis=1) % 3)
    vote = Vote([("forest", forest(5)), *pool()[1:]]).fit(X[:3000], y[:3000])
    for n in 30, 300, 3000:
        assert vote.certify(X[-n:], y[-n:]).doubt is None


def test_no_alarm_from_leaves_that_any_sample_fills():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(4300, 8))
    y = np.where(rng.random(4300) < 0.3, rng.integers(3, size=4300), X[:, :3].sum(axis=1) % 3)
    voters = frozen([("extra", forest(kind=ExtraTreesClassifier))], X[TRAIN], y[TRAIN])
    assert Vote(voters).fit(X[WEIGH], y[WEIGH]).certify(X[2000:], y[2000:]).doubt is None


@pytest.mark.parametrize("k", [2, 6, 30])
def test_stored_hard_votes(k):
    votes, y = oracles.random_votes(0, 4000, k, 4)
    vote = Vote("precomputed", calibration=None).fit(votes[:2000], y[:2000])
    assert vote.certify(votes[2000:], y[2000:]).doubt is None
    assert vote.certify(votes[:2000], y[:2000], method="cover").doubt is None
    assert_alarm(vote, votes[:2000], y[:2000])
    if k > 2:  # two voters have so few patterns that a copy looks like any other sample
        assert_alarm(vote, votes[1999::-1], y[1999::-1])


@pytest.mark.parametrize("k", [2, 6, 30])
def test_stored_hard_votes_under_default_settings(k):
    votes, y = oracles.random_votes(0, 4000, k, 4)
    vote = Vote("precomputed").fit(votes[:2000], y[:2000])
    assert vote.certify(votes[2000:], y[2000:]).doubt is None
    assert_alarm(vote, votes[:2000], y[:2000])
    if k > 2:
        assert_alarm(vote, votes[1999::-1], y[1999::-1])


def test_the_record_has_a_constant_size_and_holds_no_row():
    X = np.random.default_rng(0).normal(size=(40_000, 4))
    small, large = (
        pickle.dumps(Vote([("nb", GaussianNB())]).fit(X[:n], X[:n].argmax(axis=1)))
        for n in (10_000, 40_000)
    )
    assert len(small) == len(large) < 3 * 4 * 8192 + 4000  # three hashes for each row of a sample
    assert not any(value.tobytes() in large for value in X[:4000, 0])


def doubt_of(vote, X, y, **options):
    assert_alarm(vote, X, y, **options)
    return vote.certify(X, y, assume_fresh=True, **options).doubt


@pytest.mark.parametrize("order", [TRAIN, TRAIN[np.argsort(y[TRAIN])]], ids=["random", "sorted"])
def test_fits_rows_through_a_rounded_file(order):
    vote = Vote(pool()).fit(X[order], y[order])
    assert doubt_of(vote, X[order].round(6), y[order]) == "fit has seen many of these rows"


def test_fits_y_in_its_order_survives_any_change_of_x():
    vote = Vote(pool()).fit(X[TRAIN], y[TRAIN])
    assert doubt_of(vote, X[TRAIN].round(), y[TRAIN]) == "y is that of fit, in the same order"


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_fresh_rows_that_are_rounded_are_no_repeats(decimals):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    p = 1 / (1 + np.exp(12 - 24 * y[:, None] + rng.normal(0, 6, (4000, 2))))
    vote = Vote("precomputed").fit(p[:2000], y[:2000])
    assert vote.certify(p[2000:].round(decimals), y[2000:]).doubt is None


@pytest.mark.parametrize("y", [np.arange(600) // 300, np.arange(600) % 2])
def test_nearly_flawless_hard_votes_on_the_same_regular_y_are_accepted(y):
    warnings.filterwarnings("ignore", ".*make no error")  # a sign of its own
    rng = np.random.default_rng(0)
    for _ in range(40):
        first, second = y[:, None] ^ (rng.random((2, 600, 2)) < 0.005)
        vote = Vote("precomputed", alpha=np.inf, calibration="temperature").fit(first, y)
        doubt = vote.certify(second, y, assume_fresh=True).doubt
        assert doubt is None or "make no error" in doubt
    with pytest.raises(ValueError, match="they are the rows of fit"):
        vote.certify(first, y)


def test_a_forest_that_is_often_split_but_seldom_wrong_is_not_doubted():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X = rng.normal(size=(3000, 100)) + 0.47 * y[:, None]
    vote = Vote(frozen([("forest", forest(60))], X[TRAIN], y[TRAIN]), voting="soft")
    assert vote.fit(X[WEIGH], y[WEIGH]).certify(X[FRESH], y[FRESH]).doubt is None


@pytest.mark.parametrize("model", [forest(5), DecisionTreeClassifier(random_state=0)])
def test_fit_learns_no_weights_from_a_trees_training_rows(model):
    voters = frozen([("tree", model), ("bayes", GaussianNB())], X[TRAIN], y[TRAIN])
    with pytest.raises(ValueError, match=r"leaves of 'tree'.*other rows.*alpha=np.inf"):
        Vote(voters).fit(X[SHUFFLED], y[SHUFFLED])
    assert Vote(voters, alpha=np.inf).fit(X[TRAIN], y[TRAIN]).weights_.tolist() == [0.5, 0.5]
    weight = np.repeat([0, 1], 1000)
    found = Vote(voters).fit(X[:2000], y[:2000], sample_weight=weight).weights_
    assert found == pytest.approx(Vote(voters).fit(X[WEIGH], y[WEIGH]).weights_)


@pytest.mark.parametrize("n_features", [6, 30], ids=["a few errors", "hardly any"])
def test_a_boosters_training_rows_of_which_fit_had_half(n_features):
    warnings.filterwarnings("ignore", ".*make no error")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, n_features))
    y = X[:, 0] + X[:, 1] + rng.normal(size=3000) > 0
    models = [("booster", HistGradientBoostingClassifier()), ("linear", LogisticRegression())]
    voters = frozen(models, X[:2000], y[:2000])
    vote = Vote(voters).fit(X[:1000], y[:1000])
    assert "booster" in doubt_of(vote, X[1000:2000], y[1000:2000])
    assert vote.certify(X[2000:], y[2000:]).doubt is None
    assert_alarm(Vote(voters, alpha=np.inf).fit(X[:1000], y[:1000]), X[:1000], y[:1000])


def noisy_rows(n_rows):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(n_rows, 10))
    return rows, (rows[:, 0] + rows[:, 1] + rng.normal(size=n_rows) > 0).astype(int)


def test_a_booster_whose_learning_rate_is_left_to_its_library():
    rows, labels = noisy_rows(1500)
    booster = XGBClassifier(n_estimators=30, n_jobs=1).fit(rows[:1000], labels[:1000])
    vote = Vote([("booster", booster)], cv="prefit").fit(rows[:500], labels[:500])
    assert "booster" in doubt_of(vote, rows[500:1000], labels[500:1000])
    assert vote.certify(rows[1000:], labels[1000:]).doubt is None


def test_a_fitted_voter_that_errs_less_than_in_fit_though_not_by_half():
    rows, labels = noisy_rows(9000)
    voter = KNeighborsClassifier(3).fit(rows[:3000], labels[:3000])
    vote = Vote([("near", voter)], cv="prefit").fit(rows[3000:6000], labels[3000:6000])
    assert "probably seen them" in doubt_of(vote, rows[:3000], labels[:3000])
    assert vote.certify(rows[6000:], labels[6000:]).doubt is None


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingClassifier(),
        VotingClassifier([("forest", RandomForestClassifier(10, random_state=0))], voting="soft"),
        TunedThresholdClassifierCV(RandomForestClassifier(10, random_state=0), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_thresholds_refuse_the_training_rows_of_other_models(model):
    rows, labels = noisy_rows(2000)
    screen = CertifiedThresholdClassifier(model.fit(rows[:1000], labels[:1000]), min_recall=0.9)
    with pytest.raises(ValueError, match="do not look fresh"):
        screen.fit(rows[:1000], labels[:1000])
    assert screen.fit(rows[1000:], labels[1000:]).certificate_.doubt is None


def test_a_booster_that_stopped_early_is_unsure_and_not_doubted():
    easy = X[:, 0] + 0.02 * X[:, 1] > 0
    booster = HistGradientBoostingClassifier(max_iter=10).fit(X[TRAIN], easy[TRAIN])
    vote = Vote([("booster", booster)], cv="prefit").fit(X[WEIGH], easy[WEIGH])
    assert vote.certify(X[FRESH], easy[FRESH]).doubt is None


def test_a_small_sample_of_a_large_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_500, 3))
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    vote = Vote([("bayes", GaussianNB())], cv=0.1).fit(X[500:], y[500:])
    for _ in range(20):
        rows = 500 + rng.choice(200_000, 500, replace=False)
        assert doubt_of(vote, X[rows], y[rows]) == "fit has seen many of these rows"
    assert vote.certify(X[:500], y[:500]).doubt is None


@pytest.mark.parametrize("n_labelled", [50, 300])
@pytest.mark.parametrize("calibration", [None, "classwise"])
def test_a_sparse_crowd_is_told_apart_by_all_its_votes(n_labelled, calibration):
    warnings.filterwarnings("ignore", ".*no vote")
    rng = np.random.default_rng(0)
    votes, y = oracles.random_votes(0, 1500, 300, 4)
    is_asked = rng.random(votes.shape).argsort(axis=1) < 4
    table = np.where(is_asked, votes, np.nan)
    vote = Vote("precomputed", calibration=calibration).fit(table[:n_labelled], y[:n_labelled])
    assert vote.certify(table[300:], y[300:]).doubt is None
    assert_alarm(vote, table[:n_labelled][::-1], y[:n_labelled][::-1])


def test_a_voter_that_answers_more_often_than_in_fit_is_not_doubted():
    votes, y = oracles.random_votes(0, 2000, 3, 3, skill=[0.9, 0.5, 0.5])
    table = votes.astype(float)
    table[:600, 0] = np.nan
    assert (
        Vote("precomputed").fit(table[:1000], y[:1000]).certify(table[1000:], y[1000:]).doubt
        is None
    )


@pytest.mark.parametrize(
    "certificate_of",
    [
        lambda model, X, y, **k: (
            CascadeClassifier(model, max_disagreement=0.1, **k).fit(X).certificate_
        ),
        lambda model, X, y, **k: (
            CascadeClassifier(model, max_disagreement=0.1, **k).fit(X, y).certificate_
        ),
        lambda model, X, y, **k: (
            CertifiedThresholdClassifier(model, min_recall=0.5, **k).fit(X, y).certificate_
        ),
        lambda model, X, y, **k: (
            CoverageDisplay.from_estimator(model, X, y, max_risk=0.5, **k).certificate
        ),
    ],
    ids=["cascade", "cascade with y", "thresholds", "display"],
)
def test_every_other_path_to_a_certificate_refuses_or_is_vouched_for(certificate_of):
    vote = Vote(pool(), voting="soft").fit(X[TRAIN], y[TRAIN])
    with pytest.raises(ValueError, match=r"fit has seen many.*assume_fresh"):
        certificate_of(vote, X[SHUFFLED], y[SHUFFLED])
    vouched = certificate_of(vote, X[SHUFFLED], y[SHUFFLED], assume_fresh=True)
    assert vouched.doubt == "fit has seen many of these rows"
    with pytest.raises(ValueError, match="cannot vouch"):
        certificate_of(vote, X[TRAIN], y[TRAIN], assume_fresh=True)
    with pytest.raises(ValueError, match="assume_fresh must be True or False"):
        certificate_of(vote, X[FRESH], y[FRESH], assume_fresh="no")
    assert certificate_of(vote, X[FRESH], y[FRESH]).doubt is None


def test_thresholds_on_a_plain_forests_training_rows():
    screen = CertifiedThresholdClassifier(forest().fit(X[TRAIN], y[TRAIN]), min_recall=0.5)
    with pytest.raises(ValueError, match=r"leaves of 'RandomForestClassifier'.*assume_fresh"):
        screen.fit(X[SHUFFLED], y[SHUFFLED])
    assert screen.fit(X[FRESH], y[FRESH]).certificate_.doubt is None
    assert (
        "leaves" in screen.set_params(assume_fresh=True).fit(X[TRAIN], y[TRAIN]).certificate_.doubt
    )
