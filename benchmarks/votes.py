"""Each pool's votes, computed once and kept on disk, so that every combiner gets the same."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
import protocol
from sklearn.model_selection import KFold, cross_val_predict, train_test_split
from sklearn.utils.parallel import Parallel, delayed

from mincq_multiclass import MinCqMultiLabelClassifier


class Split(NamedTuple):
    """Out-of-fold votes and the refitted voters' test votes, as (rows, voters, outputs)."""

    votes: np.ndarray
    y: np.ndarray
    test: np.ndarray
    y_test: np.ndarray


def named(votes: np.ndarray) -> pd.DataFrame | np.ndarray:
    """Name each column of multiclass shares by its voter and class, so that no order is assumed."""
    if votes.ndim == 2:
        return votes
    voters = [f"x{j}" for j in range(votes.shape[1])]
    columns = pd.MultiIndex.from_product([voters, range(votes.shape[2])])
    return pd.DataFrame(votes.reshape(len(votes), -1), columns=columns)


def split(X: np.ndarray, y: np.ndarray, seed: int, cache: Path) -> Split:
    make, make_pool = _multiclass, protocol.multiclass_pool
    if y.ndim == 2:
        make, make_pool = _multilabel, protocol.multilabel_pool
    pool = make_pool(seed)
    path = cache / f"{joblib.hash((X, y, seed, repr(pool)))}.npz"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(path, **make(X, y, seed, pool)._asdict())
    with np.load(path) as file:
        return Split(**file)


def mean_figures(
    figures: Callable[[Split], dict], sets: protocol.DataSets, cache: Path
) -> pd.DataFrame:
    """A row for each set: the mean of each figure over its splits."""
    plan = [(name, seed) for name in sets for seed in protocol.SEEDS]
    jobs = (delayed(_figures)(figures, *sets[name], seed, cache) for name, seed in plan)
    table = pd.DataFrame(Parallel(n_jobs=-1)(jobs), index=[name for name, _ in plan])
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    return table.groupby(level=0).mean()


def _figures(figures: Callable[[Split], dict], *arguments: object) -> dict:
    return figures(split(*arguments))


def multiclass_split(X: np.ndarray, y: np.ndarray, seed: int) -> list[np.ndarray]:
    n_train = min(int(0.7 * len(y)), 2000)
    sizes = {"train_size": n_train, "test_size": min(len(y) - n_train, 5000)}
    return train_test_split(X, y, **sizes, stratify=y, random_state=seed)


def _multiclass(X: np.ndarray, y: np.ndarray, seed: int, pool: list) -> Split:
    X, X_test, y, y_test = multiclass_split(X, y, seed)
    votes = np.stack([cross_val_predict(m, X, y, method="predict_proba") for _, m in pool], axis=1)
    test = np.stack([model.fit(X, y).predict_proba(X_test) for _, model in pool], axis=1)
    # In float32, GaussianNB's probabilities do not always sum to 1.
    votes, test = (shares / shares.sum(axis=2, keepdims=True) for shares in (votes, test))
    return Split(votes, y, test, y_test)


def _multilabel(X: np.ndarray, Y: np.ndarray, seed: int, pool: list) -> Split:
    X, X_test, Y, Y_test = train_test_split(X, Y, train_size=0.7, random_state=seed)
    vote = MinCqMultiLabelClassifier(pool, voting="soft", alpha=np.inf, flatten_transform=False)
    parts = [vote.fit(X[train], Y[train]).transform(X[rest]) for train, rest in KFold(5).split(X)]
    test = vote.fit(X, Y).transform(X_test[:5000])
    return Split(np.hstack(parts).swapaxes(0, 1), Y, test.swapaxes(0, 1), Y_test[:5000])
