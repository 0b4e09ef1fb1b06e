"""A certified recall and a certified precision, beside MAPIE on the same probabilities.

The class of interest is the rarest that has 50 rows in each half of the test rows. One half finds
the threshold, and the other measures it. Where nothing is certified, a recall flags every row and
a precision flags none.
"""

import warnings

import numpy as np
import protocol
import votes
from mapie.risk_control import BinaryClassificationController
from report import print_means
from sklearn.metrics import precision_score, recall_score

from mincq_multiclass import CertifiedThresholdClassifier, MinCqMulticlassClassifier

MIN_ROWS = 3000
TARGETS = {"recall": (0.9, precision_score), "precision": (0.7, recall_score)}


def mapie_flags(risk: str, target: float, p: np.ndarray, y: np.ndarray, p_test: np.ndarray):
    controller = BinaryClassificationController(
        lambda X: np.c_[1 - X[:, 0], X[:, 0]], risk, target, confidence_level=0.95
    )
    controller.calibrate(p[:, None], y.astype(int))
    if controller.best_predict_param is None:
        return np.full(len(p_test), risk == "recall")
    return controller.predict(p_test[:, None]).astype(bool)


def figures(data: votes.Split) -> dict[tuple[str, str], float]:
    warnings.simplefilter("ignore", UserWarning)  # both warn where they certify nothing
    vote = MinCqMulticlassClassifier("precomputed", calibration="classwise").fit(data.votes, data.y)
    counts = np.bincount(data.y_test)
    label = int(np.where(counts >= 100, counts, np.inf).argmin())
    fresh, new = slice(0, None, 2), slice(1, None, 2)
    p, truth = vote.predict_proba(data.test)[:, label], data.y_test == label
    found = {}
    for risk, (target, other) in TARGETS.items():
        ours = CertifiedThresholdClassifier(vote, **{f"min_{risk}": {label: target}})
        ours.fit(data.test[fresh], data.y_test[fresh])
        flags = {
            "MAPIE": mapie_flags(risk, target, p[fresh], truth[fresh], p[new]),
            "ours": ours.predict(data.test[new]) == label,
        }
        found |= {(risk, who): other(truth[new], f, zero_division=0) for who, f in flags.items()}
    return found


if __name__ == "__main__":
    arguments = protocol.parser(__doc__).parse_args()
    sets = protocol.large(protocol.load(arguments.data, "multiclass"), MIN_ROWS)
    table = votes.mean_figures(figures, sets, arguments.cache)
    print_means("Precision at a certified recall of 90%", table["recall"], best="ours")
    print_means("Recall at a certified precision of 70%", table["precision"], best="ours")
