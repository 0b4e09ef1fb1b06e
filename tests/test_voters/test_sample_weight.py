"""Sample weights in the training of voters."""

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mincq_multiclass import MinCqMulticlassClassifier, MinCqMultiLabelClassifier

X, Y = make_classification(300, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
LABELS = Y[:, None] == [0, 1]
WEIGHT = np.random.default_rng(0).integers(3, size=300).astype(float)
KEPT = WEIGHT > 0
pytestmark = pytest.mark.filterwarnings("ignore:The voters .* do not support sample weights")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline], ids=["flat", "nested"])
def test_weights_reach_the_last_step_of_a_pipeline(wrap):
    voters = [("nb", make_pipeline(StandardScaler(), wrap(GaussianNB())))]
    scaled = StandardScaler().fit(X[KEPT]).transform(X)
    for kind, y in (MinCqMulticlassClassifier, Y), (MinCqMultiLabelClassifier, LABELS[:, :1]):
        vote = kind(voters, voting="soft").fit(X, y, sample_weight=WEIGHT)
        expected = GaussianNB().fit(scaled[KEPT], y[KEPT].ravel(), WEIGHT[KEPT])
        assert_allclose(vote.predict_proba(X)[:, -1], expected.predict_proba(scaled)[:, -1])


def test_a_pipeline_that_resamples_is_trained_without_weights():
    model = make_sampling_pipeline(RandomUnderSampler(random_state=0), GaussianNB())
    vote = MinCqMulticlassClassifier([("nb", model)], voting="soft")
    with pytest.warns(UserWarning, match=r"\['nb'\] do not support sample weights"):
        vote.fit(X, Y, sample_weight=WEIGHT)
    assert_allclose(vote.predict_proba(X), model.fit(X[KEPT], Y[KEPT]).predict_proba(X))


@pytest.mark.parametrize("routing", [False, True])
def test_a_voter_without_weights_is_trained_on_the_other_rows(routing):
    vote = MinCqMulticlassClassifier([("knn", KNeighborsClassifier())], voting="soft")
    with config_context(enable_metadata_routing=routing):
        vote.fit(X, Y, sample_weight=WEIGHT)
    expected = KNeighborsClassifier().fit(X[KEPT], Y[KEPT])
    assert_allclose(vote.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize(
    "options",
    [{}, {"cv": 3}, {"cv": KFold(3)}, {"cv": 0.3}, {"race": True, "max_voters": 1}],
    ids=str,
)
@pytest.mark.parametrize(
    ("kind", "y"), [(MinCqMulticlassClassifier, Y), (MinCqMultiLabelClassifier, LABELS)]
)
def test_features_on_rows_of_weight_zero_change_nothing(kind, y, options):
    linear = make_pipeline(StandardScaler(), LogisticRegression())
    vote = kind([("knn", KNeighborsClassifier()), ("linear", linear)], voting="soft", **options)
    expected = vote.fit(X, y, sample_weight=WEIGHT).predict_proba(X)
    junk = np.where(KEPT[:, None], X, 3 * X[::-1])
    assert_allclose(vote.fit(junk, y, sample_weight=WEIGHT).predict_proba(X), expected)


@pytest.mark.parametrize("cv", [None, 0.3])
def test_a_kernel_keeps_a_column_for_each_row_of_weight_zero(cv):
    kernel = X @ X.T
    on_kernel = MinCqMulticlassClassifier([("svm", SVC(kernel="precomputed"))], cv=cv)
    on_features = MinCqMulticlassClassifier([("svm", SVC(kernel="linear"))], cv=cv)
    on_kernel.fit(kernel, Y, sample_weight=WEIGHT)
    on_features.fit(X, Y, sample_weight=WEIGHT)
    assert_allclose(on_kernel.predict(kernel * KEPT), on_features.predict(X))
