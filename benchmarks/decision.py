"""`decision=` on the uneven and the ordered sets, beside stacking as it is and tuned."""

from functools import partial

import numpy as np
import peers
import protocol
import votes
from report import print_means
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV, cross_val_predict

from mincq_multiclass import MinCqMulticlassClassifier

ORDERED = "diamonds_cut", "hpc_jobs", "wine_white"
METRICS = {
    "f1": metrics.f1_score,
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "matthews_corrcoef": metrics.matthews_corrcoef,
    "quadratic_kappa": partial(metrics.cohen_kappa_score, weights="quadratic"),
}
FACTORS = 2.0 ** np.arange(-4, 4.1, 0.5)
OURS = "classwise with decision"


def tuned_class_weights(probabilities: np.ndarray, y: np.ndarray, metric) -> np.ndarray:
    """A factor for each class's probability, by two rounds of coordinate search."""
    weights = np.ones(probabilities.shape[1])
    best = metric(y, probabilities.argmax(axis=1))
    for c in [*range(len(weights))] * 2:
        for factor in FACTORS:
            trial = np.where(np.arange(len(weights)) == c, factor, weights)
            score = metric(y, (probabilities * trial).argmax(axis=1))
            if score > best:
                best, weights = score, trial
    return weights


def figures(names: list[str], data: votes.Split) -> dict[tuple[str, str], float]:
    X, X_test = peers.features(data.votes), peers.features(data.test)
    model = LogisticRegression(max_iter=1000)
    cv = StratifiedKFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(model, X, data.y, cv=cv, method="predict_proba")
    stacked = peers.stacking(data)
    vote = MinCqMulticlassClassifier("precomputed", calibration="classwise")
    plain = vote.fit(data.votes, data.y).predict(data.test)
    found = {}
    for name in names:
        metric = METRICS[name]
        weights = tuned_class_weights(held_out, data.y, metric)
        predictions = {"stacking": stacked.argmax(axis=1)}
        predictions["tuned class weights"] = (stacked * weights).argmax(axis=1)
        if stacked.shape[1] == 2:
            scorer = metrics.make_scorer(partial(_call, metric))
            tuned = TunedThresholdClassifierCV(model, scoring=scorer, cv=cv).fit(X, data.y)
            predictions["TunedThresholdClassifierCV"] = tuned.predict(X_test)
        predictions["classwise"] = plain
        predictions[OURS] = (
            vote.set_params(decision=name).fit(data.votes, data.y).predict(data.test)
        )
        found |= {(name, who): metric(data.y_test, p) for who, p in predictions.items()}
    return found


def _call(metric, y: np.ndarray, predicted: np.ndarray) -> float:
    return metric(y, predicted)


if __name__ == "__main__":
    arguments = protocol.parser(__doc__).parse_args()
    sets = protocol.load(arguments.data, "multiclass")
    counts = {name: np.bincount(y) for name, (_, y) in sets.items()}
    uneven = [
        name for name in sets if name in ORDERED or counts[name].max() > 3 * counts[name].min()
    ]
    groups = {
        "uneven or ordered": (uneven, ["f1_macro", "matthews_corrcoef"]),
        "ordered": ([name for name in sets if name in ORDERED], ["quadratic_kappa"]),
        "two classes": ([name for name in sets if len(counts[name]) == 2], list(METRICS)[:3]),
    }
    for title, (members, names) in groups.items():
        if members:
            chosen = {name: sets[name] for name in members}
            table = votes.mean_figures(partial(figures, names), chosen, arguments.cache)
            for name in names:
                print_means(f"{name}, {title}", table[name].dropna(axis=1), best=OURS)
