"""Other ways to combine votes of shape (rows, voters, outputs). Each gives test probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from votes import Split

try:
    from autogluon.core.metrics import get_metric
    from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
except ImportError as error:
    raise SystemExit('This benchmark needs AutoGluon: pip install ".[benchmark]"') from error

CLIP = 1e-6
STRENGTHS = 0.01, 0.1, 1, 10, 100


def error(p: np.ndarray, y: np.ndarray) -> float:
    """The first class wins a tie, whatever the rounding."""
    return float(np.mean(p.round(12).argmax(axis=1) != y))


def log_loss(p: np.ndarray, y: np.ndarray) -> float:
    """Multi-label, the mean over labels."""
    own = np.where(y, p, 1 - p) if y.ndim == 2 else p[np.arange(len(y)), y]
    return float(-np.log(np.maximum(own, CLIP)).mean())


def balanced_error(p: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean([error(p[y == c], y[y == c]) for c in np.unique(y)]))


def best_voter(data: Split, loss=error) -> np.ndarray:
    return data.test[:, np.argmin([loss(p, data.y) for p in data.votes.swapaxes(0, 1)])]


def features(votes: np.ndarray) -> np.ndarray:
    """As StackingClassifier lays them out."""
    return votes[..., 1] if votes.shape[2] == 2 else votes.reshape(len(votes), -1)


def stacking(data: Split, **options: object) -> np.ndarray:
    model = LogisticRegression(max_iter=1000, **options).fit(features(data.votes), data.y)
    return model.predict_proba(features(data.test))


def tuned_stacking(data: Split, losses: list, **options: object) -> list[np.ndarray]:
    """For each loss, stacking with the C that five folds find best for it."""
    X, cv = features(data.votes), StratifiedKFold(5, shuffle=True, random_state=0)
    models = [LogisticRegression(C=C, max_iter=1000, **options) for C in STRENGTHS]
    tried = [cross_val_predict(m, X, data.y, cv=cv, method="predict_proba") for m in models]
    best = [STRENGTHS[np.argmin([loss(p, data.y) for p in tried])] for loss in losses]
    return [stacking(data, C=C, **options) for C in best]


def by_voter(votes: np.ndarray) -> list[np.ndarray]:
    """AutoGluon's layout: one array per voter, and for two classes the second's probability."""
    return list(
        np.ascontiguousarray((votes[..., 1] if votes.shape[2] == 2 else votes).swapaxes(0, 1))
    )


def autogluon_weights(
    predictions: list[np.ndarray], y: np.ndarray, metric: str = "accuracy"
) -> np.ndarray:
    kind = "binary" if predictions[0].ndim == 1 else "multiclass"
    selection = EnsembleSelection(40, problem_type=kind, metric=get_metric(metric, kind))
    return np.asarray(selection.fit(predictions=predictions, labels=y).weights_)


def autogluon(data: Split, metric: str = "accuracy") -> np.ndarray:
    """Its greedy selection. On log loss, temperature scaling follows, as it does in AutoGluon."""
    weights = autogluon_weights(by_voter(data.votes), data.y, metric)
    if metric != "log_loss":
        return weights @ data.test
    seen, test = (np.log(np.maximum(weights @ v, CLIP)) for v in (data.votes, data.test))
    rows = np.arange(len(data.y))
    best = minimize_scalar(
        lambda t: -log_softmax(t * seen, axis=1)[rows, data.y].mean(), bounds=(0.01, 100)
    )
    return softmax(best.x * test, axis=1)
