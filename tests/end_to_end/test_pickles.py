"""Saved models open whole, also those that an earlier release saved.

`python -m end_to_end.test_pickles`, in tests/, adds this release's files. Run it with the versions
in .ci/oldest.txt, whose pickles every later NumPy reads. It never replaces a file.
"""

import pickle
from pathlib import Path
from zipfile import ZIP_DEFLATED

import numpy as np
import pandas as pd
import pytest
import skops.io
from crowds import PETS, crowd, item_ids, long_frame, long_table
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.utils import Bunch
from voters import Centroids, pool

import mincq_multiclass
from mincq_multiclass import (
    CascadeClassifier,
    CoverageDisplay,
    MinCqAnswerEnsemble,
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    WeightsDisplay,
    estimate_prevalence,
    voters_from,
)
from mincq_multiclass import CertifiedThresholdClassifier as Certified

FOLDER = Path(__file__).parents[1] / "pickles"
# The figures that the files hold. A result may gain others.
SHARED = ["best", "margin_bound", "omega", "omega_bound", "omega_loss", "risk"]
FIGURES = {1: [*SHARED, "strength_bound"], 2: sorted([*SHARED, "hamming_bound", "hamming_risk"])}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def saved(suffix):
    paths = sorted(FOLDER.glob(f"*.{suffix}"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def outputs(vote, X, y):
    bounds = vote.cbound_score(X, y)
    rest = {name: rows[1:] for name, rows in X.items()} if isinstance(X, dict) else X[1:]
    try:
        certificate = vote.certify(rest, y[1:], method="cover", assume_fresh=True)
    except ValueError:  # it does not predict as the plain vote does
        certificate = vote.certify(rest, y[1:], assume_fresh=True)
    return [
        vote.predict_proba(X),
        vote.transform(X),
        vote.weights_,
        [getattr(bounds, name) for name in FIGURES[y.ndim]],
        vote.score(X, y),
        certificate.risk_bound,
    ]


def assert_outputs(vote, X, y, expected):
    for before, after in zip(expected, outputs(vote, X, y), strict=True):
        assert_allclose(after, before, atol=1e-9)


def assert_documented(types, *pages):
    docs = FOLDER.parents[1] / "docs"
    text = "".join((docs / f"{page}.md").read_text(encoding="utf-8") for page in pages)
    assert [name for name in types if name.startswith("mincq") and name not in text] == []


@pytest.mark.parametrize("calibration", [None, "classwise"])
@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("library", ["pickle", "skops"])
def test_round_trip(data, label_data, multilabel, library, calibration):
    X, y = label_data if multilabel else (data[0], np.array(["a", "b", "c"])[data[1]])
    trees = voters_from(RandomForestClassifier(2, random_state=0).fit(X[:50], y[:50]))
    kind = MinCqMultiLabelClassifier if multilabel else MinCqMulticlassClassifier
    vote = kind([*pool(), *trees, ("gone", "drop")], voting="soft", solver="CLARABEL")
    vote.set_params(calibration=calibration).fit(X, y)
    if library == "pickle":
        data = pickle.dumps(vote)
        assert X[100].tobytes() not in data
        loaded = pickle.loads(data)
    else:
        data = skops.io.dumps(vote)
        trusted = skops.io.get_untrusted_types(data=data)
        assert_documented(trusted, "serve")
        loaded = skops.io.loads(data, trusted=trusted)
    assert vars(loaded).keys() == vars(vote).keys()
    assert loaded.named_weights_.lr == vote.named_weights_.lr
    for before, after in zip(outputs(vote, X, y), outputs(loaded, X, y), strict=True):
        assert_array_equal(before, after)


@saved("pickle")
def test_models_of_each_release_open_whole(path):
    for vote, X, y, expected in pickle.loads(path.read_bytes()):
        assert_outputs(vote, X, y, expected)
        assert_outputs(pickle.loads(pickle.dumps(vote)), X, y, expected)
        assert_allclose(vote.prune().predict_proba(X), expected[0], atol=1e-9)
        with pytest.raises(ValueError, match="they are the rows of fit"):
            vote.certify(X, y)
        assert type(vote).__name__ in repr(vote)
        assert vote.get_params(deep=False).keys() == type(vote)([]).get_params().keys()
        refitted = clone(vote).fit(X, y)
        assert vars(refitted).keys() - {"n_features_in_"} <= vars(vote).keys()
        assert_array_equal(vote.fit(X, y).weights_, refitted.weights_)


@saved("pickle")
def test_the_guard_of_a_saved_model_is_the_one_that_it_had(path):
    vote, X, y, _ = pickle.loads(path.read_bytes())[0]
    assert (vote.certify(X[::-1], y[::-1], assume_fresh=True).doubt is None) == (
        path.stem == "0.1.0"
    )


@saved("skops")
def test_skops_files_of_each_release_open_whole(path):
    models = skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    cases = pickle.loads(path.with_suffix(".pickle").read_bytes())
    for vote, (_, X, y, expected) in zip(models, cases, strict=True):
        assert_outputs(vote, X, y, expected)


@saved("wrappers")
def test_wrappers_of_each_release_open_whole(path):
    cases, as_skops = pickle.loads(path.read_bytes())
    trusted = skops.io.get_untrusted_types(data=as_skops)
    assert_documented(trusted, "serve", "changelog")
    saved_again = skops.io.dumps([wrapper for wrapper, *_ in cases])
    assert_documented(skops.io.get_untrusted_types(data=saved_again), "serve")
    for twin, (wrapper, X, y, expected) in zip(
        skops.io.loads(as_skops, trusted), cases, strict=True
    ):
        for model in wrapper, twin, pickle.loads(pickle.dumps(wrapper)):
            assert_equal(wrapper_outputs(model, X, y), expected)
        assert vars(clone(wrapper).fit(X, y)).keys() <= vars(wrapper).keys()


def wrapper_outputs(wrapper, X, y):
    methods = [
        name for name in ("predict", "predict_set", "needs_review") if hasattr(wrapper, name)
    ]
    certificate = wrapper.certificate_
    found = [getattr(wrapper, name)(X) for name in methods]
    return [
        *found,
        wrapper.score(X, y),
        certificate.delta,
        certificate.n_samples,
        certificate.doubt,
    ]


@saved("answers")
def test_answer_ensembles_of_each_release_open_whole(path):
    panel, as_skops, X, y, expected = pickle.loads(path.read_bytes())
    twin = skops.io.loads(as_skops, skops.io.get_untrusted_types(data=as_skops))
    for model in panel, twin, pickle.loads(pickle.dumps(panel)):
        answers, *figures = answer_outputs(model, X, y)
        assert answers == expected[0]
        for found, before in zip(figures, expected[1:], strict=True):
            assert_allclose(found, before, atol=1e-9)
        with pytest.raises(ValueError, match="they are the rows of fit"):
            model.certify(X, y)
    assert vars(clone(panel).fit(X, y)).keys() <= vars(panel).keys()


def answer_outputs(panel, X, y):
    return [list(panel.predict(X)), panel.predict_confidence(X), panel.weights_, panel.score(X, y)]


@saved("tables")
def test_votes_on_whole_tables_of_each_release_open_whole(path):
    cases, as_skops = pickle.loads(path.read_bytes())
    twins = skops.io.loads(as_skops, skops.io.get_untrusted_types(data=as_skops))
    for twin, (vote, table, later, gold, expected) in zip(twins, cases, strict=True):
        for model in vote, twin, pickle.loads(pickle.dumps(vote)):
            for found, before in zip(table_outputs(model, table, later), expected, strict=True):
                assert_allclose(found, before, atol=1e-9)
        assert vars(clone(vote).fit(table, gold)).keys() <= vars(vote).keys()
        if isinstance(gold, dict):
            with pytest.raises(ValueError, match="rows of fit"):
                vote.certify(table, gold)


def table_outputs(vote, table, later):
    estimated_risk = vote.voter_results_["estimated_risk"]
    return [vote.predict_proba(table), vote.predict_proba(later), vote.weights_, estimated_risk]


@saved("results")
def test_results_of_each_release_open_whole(path):
    content = pickle.loads(path.read_bytes())
    for result, kind, fields in content["results"]:
        assert type(result) is getattr(mincq_multiclass, kind)
        assert_equal({name: getattr(result, name) for name in fields}, fields)
        assert repr(result)
        if hasattr(result, "plot"):
            assert result.plot().ax_.has_data()
    for name, item in content["names"].items():
        assert item is getattr(mincq_multiclass, name)


def test_a_saved_voter_with_the_name_of_a_parameter_still_predicts():
    vote, X, y, expected = pickle.loads((FOLDER / "0.1.0.pickle").read_bytes())[0]
    first = vote.estimators[0][0]
    names = {name: name for name, _ in vote.estimators} | {first: "calibration"}
    vote.estimators = [(names[name], model) for name, model in vote.estimators]
    for attribute in "named_estimators_", "named_weights_":
        renamed = {names[name]: value for name, value in getattr(vote, attribute).items()}
        setattr(vote, attribute, Bunch(**renamed))
    loaded = pickle.loads(pickle.dumps(vote))
    assert_outputs(loaded, X, y, expected)
    assert_allclose(loaded.prune().predict_proba(X), expected[0], atol=1e-9)
    assert loaded.get_params()["calibration"] is None


def test_a_later_format_is_refused():
    state = MinCqMulticlassClassifier(pool()).__getstate__() | {"_format": 99}
    with pytest.raises(ValueError, match="from a later release"):
        MinCqMulticlassClassifier([]).__setstate__(state)


def whole_table_cases():
    """Fit on long tables with few labels or none. The later tables have new voters."""
    votes, y, _ = crowd(n_rows=150, n_voters=12)
    frame = long_frame(votes)
    tags = frame.assign(label=[[pet, "pet"] if pet != "eel" else [pet] for pet in frame["label"]])
    gold = dict(zip(item_ids(40), PETS[y[:40]].tolist(), strict=True))
    for vote, rows, labels in [
        (MinCqMulticlassClassifier("precomputed"), frame, None),
        (MinCqMulticlassClassifier("precomputed"), frame, gold),
        (MinCqMulticlassClassifier("precomputed", calibration=None), frame, gold),
        (MinCqMultiLabelClassifier("precomputed"), tags, None),
    ]:
        table = long_table(rows)
        later = long_table(rows.replace({"worker": {"w0000": "new"}}))
        vote.fit(table, labels)
        yield vote, table, later, labels, table_outputs(vote, table, later)


def save_release():
    """Save models that hold every class and every kind of state that the package pickles."""
    Multiclass, MultiLabel = MinCqMulticlassClassifier, MinCqMultiLabelClassifier
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y, Y = X.argmax(axis=1) + 5, np.column_stack([X[:, :2] > 0, np.ones(200)])
    bagging = BaggingClassifier(Centroids(), 2, max_features=2, random_state=0).fit(X, y)
    voters = [("sharp", Centroids(9.0)), ("flat", Centroids()), ("gone", "drop")]
    mixed = [*voters, *voters_from(bagging)]
    shares = Centroids().fit(X, y - 5).predict_proba(X + rng.normal(size=X.shape))
    answers = {"a": np.where(rng.random(200) < 0.3, None, y), "b": shares}
    named = answers | {"b": pd.DataFrame(shares, columns=[5, 6, 7])}
    chances = {"p": shares[:, 0], "q": shares[:, 1]}
    classwise = {"voting": "soft", "calibration": "classwise"}
    tagger = MultiLabel(voters, threshold="f1_macro", min_labels=1, **classwise)
    noisy = [np.where(rng.random(200) < 0.7, y, rng.integers(5, 8, 200)) for _ in range(3)]
    labels = {
        "sure": noisy[0],
        "once down": np.where(np.arange(200) == 7, None, noisy[1]),
        "often silent": np.where(rng.random(200) < 0.4, None, noisy[2]),
        "late": np.full(200, None),
    }
    jury = Multiclass("precomputed", calibration="classwise", classes=[5, 6, 7])
    models = [
        (Multiclass(mixed, voting="soft").fit(X, y), X, y),
        (MultiLabel(voters).fit(X, Y), X, Y),
        (Multiclass(mixed, class_weight={5: 3}, max_voters=3, **classwise).fit(X, y), X, y),
        (Multiclass(mixed, alpha=0, calibration="temperature").fit(X, y).prune(), X, y),
        (tagger.fit(X, pd.DataFrame(Y, columns=list("abc"))), X, Y),
        (Multiclass("precomputed", calibration="classwise").fit(named, y), answers, y),
        (Multiclass("precomputed").fit(chances, y == 5), chances, y == 5),
        (MultiLabel("precomputed").fit({"v": shares}, Y), {"v": shares}, Y),
        (Multiclass(mixed, decision="f1_macro", **classwise).fit(X, y), X, y),
        (Multiclass(mixed, max_voters=2, race=True).fit(X, y), X, y),
        (Multiclass(voters, cv=0.25, classes=[5, 6, 7, 8], **classwise).fit(X, y), X, y),
        (jury.fit(labels, y), labels, y),
    ]
    fresh = rng.normal(size=(400, 3))
    vote, truth = models[2][0], fresh.argmax(axis=1) + 5
    certificate = vote.certify(fresh, truth, max_risk=0.1)
    results = [
        certificate,
        vote.certify(fresh, truth, loss="balanced"),
        vote.certify(X[1:], y[1:], assume_fresh=True),
        clone(vote)
        .set_params(class_weight=None, decision=2 - 2 * np.eye(3))
        .fit(X, y)
        .certify(fresh, truth, loss="cost"),
        tagger.cbound_score(X, Y),
        estimate_prevalence(jury, labels, np.where(np.arange(200) < 50, y, np.nan)),
        CoverageDisplay(coverage=[0.5, 1], risk=[0, 0.1], certificate=certificate),
        WeightsDisplay(names=["a"], weights=[1], prior=[1], trust=[[1, 2]], classes=["x", "y"]),
    ]
    tags = np.column_stack([fresh[:, :2] > 0, np.ones(400)])
    wrappers = [
        (Certified(vote, min_recall=0.8, min_precision={5: 0.7}), fresh, truth),
        (Certified(tagger, min_recall={"a": 0.8}), fresh, tags),
        (Certified(Centroids().fit(X, y - 5), min_recall={1: 0.8}), fresh, truth - 5),
        (CascadeClassifier(vote, costs=[1, 2, 3], max_disagreement=0.1), fresh, truth),
        (CascadeClassifier(models[0][0], costs=[1, 2, 3, 4], max_disagreement=0), fresh, truth),
    ]
    wrappers = [(w.fit(X, y), X, y, wrapper_outputs(w, X, y)) for w, X, y in wrappers]
    as_skops = skops.io.dumps([wrapper for wrapper, *_ in wrappers], compression=ZIP_DEFLATED)
    texts = {
        name: [None if a is None else f"Answer {a}" for a in own] for name, own in labels.items()
    }
    truths = [f"answer {label}" for label in y]
    panel = MinCqAnswerEnsemble().fit(texts, truths)
    panel_case = panel, skops.io.dumps(panel, compression=ZIP_DEFLATED), texts, truths
    tables = list(whole_table_cases())
    table_votes = skops.io.dumps([vote for vote, *_ in tables], compression=ZIP_DEFLATED)
    content = {
        "results": [(result, type(result).__name__, dict(vars(result))) for result in results],
        "names": {name: getattr(mincq_multiclass, name) for name in mincq_multiclass.__all__},
    }
    files = {
        "pickle": pickle.dumps([(*case, outputs(*case)) for case in models], protocol=4),
        "wrappers": pickle.dumps((wrappers, as_skops), protocol=4),
        "tables": pickle.dumps((tables, table_votes), protocol=4),
        "results": pickle.dumps(content, protocol=4),
        "skops": skops.io.dumps([vote for vote, _, _ in models], compression=ZIP_DEFLATED),
        "answers": pickle.dumps((*panel_case, answer_outputs(panel, texts, truths)), protocol=4),
    }
    for suffix, data in files.items():
        with (FOLDER / f"{mincq_multiclass.__version__}.{suffix}").open("xb") as file:
            file.write(data)


if __name__ == "__main__":
    save_release()
