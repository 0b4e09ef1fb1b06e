"""Wherever VotingClassifier works, so do we; and with `alpha=np.inf` we agree with it."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from mincq_multiclass import MinCqMulticlassClassifier as Vote

MODELS = [
    LogisticRegression(),
    RidgeClassifier(),
    GaussianNB(),
    BernoulliNB(),
    CategoricalNB(),
    LinearDiscriminantAnalysis(),
    KNeighborsClassifier(),
    KNeighborsClassifier(20),
    DummyClassifier(),
    DecisionTreeClassifier(random_state=0),
    XGBClassifier(n_estimators=2, n_jobs=1),
    make_pipeline(OneHotEncoder(), LogisticRegression()),
    VotingClassifier([("nb", BernoulliNB())], voting="soft"),
]
LABELS = [
    np.arange(4),
    np.array([1, 2, 3, 4], np.uint8),
    np.array([7, -1, 0, 10**12]),
    np.array([3.0, 1.0, 0.0, -2.0]),
    np.array(["b", "B", "é", "10"]),
    np.array(["1", "0", "nan", "None"], object),
    np.array([True, False, True, False]),
]
X_FORMS = [
    np.asarray,
    np.float32,
    np.ndarray.tolist,
    sparse.csr_matrix,
    sparse.coo_array,
    sparse.dok_matrix,
    lambda X: tuple(map(tuple, X)),
    lambda X: pd.DataFrame(X, columns=list("abc"), index=np.arange(len(X))[::-1] // 2),
    lambda X: pd.DataFrame(X).convert_dtypes(),
    lambda X: pl.DataFrame(X, schema=list("abc")),
]
Y_FORMS = [np.asarray, np.ndarray.tolist, pd.Series, pd.Categorical, lambda y: y[:, None]]


@given(
    models=st.lists(st.sampled_from([*MODELS, "drop"]), min_size=1, max_size=3),
    labels=st.sampled_from(LABELS),
    forms=st.tuples(st.sampled_from(X_FORMS), st.sampled_from(Y_FORMS)),
    sizes=st.lists(st.sampled_from([1, 2, 6, 25]), min_size=2, max_size=4),
    voting=st.sampled_from(["hard", "soft"]),
    weighted=st.tuples(st.booleans(), st.booleans()),
    calibration=st.sampled_from([None, "temperature", "classwise"]),
    seed=st.integers(0, 99),
)
def test_we_work_and_agree(models, labels, forms, sizes, voting, weighted, calibration, seed):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(range(len(sizes)), sizes))
    X, y = forms[0](rng.poisson(1 + codes[:, None], (len(codes), 3))), forms[1](labels[codes])
    voters = [(f"v{j}", model) for j, model in enumerate(models)]
    options = {"voting": voting, "weights": 1 + rng.random(len(voters)) if weighted[0] else None}
    params = {"sample_weight": rng.random(len(codes))} if weighted[1] else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            theirs = VotingClassifier(voters, **options).fit(X, y, **params)
            expected, votes = theirs.predict(X), theirs.transform(X)
        except Exception:
            assume(False)
        assume(np.isfinite(votes).all())
        ours = Vote(voters, alpha=np.inf, **options).fit(X, y, **params)
        assert_allclose(ours.transform(X), votes, atol=1e-5)
        top = np.sort(ours.predict_proba(X))
        clear = (top[:, -1] - top[:, -2] > 1e-5) | (voting == "hard")
        assert_array_equal(ours.predict(X)[clear], expected[clear])
        assert_array_equal(ours.classes_, theirs.classes_)
        learned = Vote(voters, calibration=calibration, **options).fit(X, y, **params)
        assert_allclose(learned.predict_proba(X).sum(axis=1), 1)
