"""Multi-label Hamming loss, log loss and F1, beside other ways to combine the same votes."""

import numpy as np
import protocol
import votes
from peers import autogluon_weights, log_loss
from report import print_means, print_ratios
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve

from mincq_multiclass import MinCqMultiLabelClassifier

# Its errors are too few to compare.
LEFT_OUT = {"genbase"}
OURS = {
    "labelwise (default)": {},
    "+ temperature": {"calibration": "temperature"},
    "+ classwise": {"calibration": "classwise"},
    "+ classwise, min_labels=1": {"calibration": "classwise", "min_labels": 1},
    "+ classwise, f1_micro": {"calibration": "classwise", "threshold": "f1_micro"},
    "+ classwise, f1_macro": {"calibration": "classwise", "threshold": "f1_macro"},
}


def stacking(data: votes.Split) -> tuple[np.ndarray, np.ndarray]:
    """One logistic regression per label. Return its probabilities on both sets of rows."""
    both = np.concatenate([data.votes, data.test])
    p = np.empty(both[:, 0].shape)
    for label, y in enumerate(data.y.T):
        p[:, label] = y[0]
        if np.ptp(y):
            model = LogisticRegression().fit(data.votes[..., label], y)
            p[:, label] = model.predict_proba(both[..., label])[:, 1]
    return np.split(p, [len(data.y)])


def half_best_f1(p: np.ndarray, y: np.ndarray) -> float:
    if not y.any():
        return 0.5
    precision, recall, _ = precision_recall_curve(y.ravel(), p.ravel())
    return float((precision * recall / np.maximum(precision + recall, 1e-12)).max())


def figures(data: votes.Split) -> dict[tuple[str, str], float]:
    seen, stacked = stacking(data)
    pairs = [voter.ravel() for voter in data.votes.swapaxes(0, 1)]
    selected = [autogluon_weights(pairs, data.y.ravel(), m) for m in ("accuracy", "log_loss")]
    equal = data.test.mean(axis=1)
    combiners = {
        "equal weights": (equal, equal > 0.5),
        "stacking": (stacked, stacked > 0.5),
        "stacking, f1_micro": (stacked, stacked > half_best_f1(seen, data.y)),
        "stacking, f1_macro": (stacked, stacked > list(map(half_best_f1, seen.T, data.y.T))),
        "AutoGluon": (selected[1] @ data.test, selected[0] @ data.test > 0.5),
    }
    for name, options in OURS.items():
        vote = MinCqMultiLabelClassifier("precomputed", **options).fit(data.votes, data.y)
        combiners[name] = vote.predict_proba(data.test), vote.predict(data.test)
    found, Y = {}, data.y_test
    for name, (p, predicted) in combiners.items():
        found["Hamming loss", name] = np.mean(predicted != Y)
        found["Log loss", name] = log_loss(p, Y)
        for average in "micro", "macro":
            found[average, name] = f1_score(Y, predicted, average=average, zero_division=0)
    return found


if __name__ == "__main__":
    arguments = protocol.parser(__doc__).parse_args()
    sets = protocol.load(arguments.data, "multilabel")
    sets = {name: data for name, data in sets.items() if name not in LEFT_OUT}
    table = votes.mean_figures(figures, sets, arguments.cache)
    for title in "Hamming loss", "Log loss":
        print_means(title, table[title])
        print_ratios(title, table[title], "+ classwise")
    for average in "micro", "macro":
        print_means(f"{average}-F1", table[average], best=f"+ classwise, f1_{average}")
