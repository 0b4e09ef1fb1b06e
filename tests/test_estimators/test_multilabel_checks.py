"""scikit-learn's estimator checks on the multi-label classifier.

Most checks bring a vector or column of classes, which the classifier refuses. An adapter turns
those into an indicator matrix, so that the checks reach the code behind the refusal.
"""

import numpy as np
import pytest
import sklearn
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.multiclass import check_classification_targets
from voters import pool

from mincq_multiclass import MinCqMultiLabelClassifier


def indicators(y):
    """Whether each row has the least class. Other targets stay as they are."""
    if y is None or np.asarray(y).size == 0 or np.asarray(y).shape[1:] > (1,):
        return y
    y = np.asarray(y)
    with np.errstate(invalid="ignore"):
        check_classification_targets(y)
    return y if len(y) > 1 == len(np.unique(y)) else y.reshape(-1, 1) == np.unique(y)[0]


class Adapted(MinCqMultiLabelClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, indicators(y), sample_weight)

    def score(self, X, y, sample_weight=None):
        return super().score(X, indicators(y), sample_weight)


EXCUSED = dict.fromkeys(
    [
        "check_classifier_not_supporting_multiclass",
        "check_classifiers_classes",
        "check_classifiers_train",
        "check_decision_proba_consistency",
        "check_estimator_sparse_array",
        "check_estimator_sparse_matrix",
    ],
    "it wants the labels or the output shapes of a binary classifier",
)
if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9):
    EXCUSED |= {
        f"check_sample_weight_equivalence_on_{kind}_data": "it gives its two fits different targets"
        for kind in ("dense", "sparse")
    }
UNANIMOUS = {
    "check_classifiers_multilabel_output_format_predict_proba": (
        "it refuses shares of exactly 0 and 1, which a unanimous hard vote gives"
    )
}


def excuses(vote):
    return EXCUSED | (UNANIMOUS if vote.voting == "hard" and vote.calibration == "auto" else {})


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        Adapted(pool()[::2]),
        Adapted(pool()[::2], voting="soft"),
        Adapted(pool()[::2], calibration="temperature"),
        Adapted(pool()[::2], cv=2, voting="soft", calibration="classwise"),
    ],
    expected_failed_checks=excuses,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
