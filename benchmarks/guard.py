"""The guard of `certify`: false alarms on honest splits, alarms on seen rows, and its cost."""

import time
import warnings
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
import pandas as pd
import protocol
from measure import soft_votes
from report import print_table
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed

from mincq_multiclass import MinCqMulticlassClassifier, MinCqMultiLabelClassifier, voters_from
from mincq_multiclass._estimators import base

CHEAP = "bayes", "knn", "tree", "forest"


def alarm(vote: object, X: object, y: np.ndarray, **options: str) -> bool:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This certificate is doubtful")
        try:
            return vote.certify(X, y, **options).doubt is not None
        except ValueError as error:
            if "These are the rows" not in str(error):
                raise
            return True


def alarms(X: np.ndarray, y: np.ndarray, seed: int) -> dict[tuple[str, str], bool]:
    old, own, fresh = np.array_split(np.random.default_rng(seed).permutation(len(y))[:6000], 3)
    kind = MinCqMultiLabelClassifier if y.ndim == 2 else MinCqMulticlassClassifier
    pool = (protocol.multilabel_pool if y.ndim == 2 else protocol.multiclass_pool)(seed)
    trained = kind([voter for voter in pool if voter[0] in CHEAP], voting="soft")
    trained.fit(X[own], y[own])
    forest, extra = (
        model(size, random_state=seed).fit(X[old], y[old])
        for model, size in [(RandomForestClassifier, 20), (ExtraTreesClassifier, 20)]
    )
    forests = [("forest", FrozenEstimator(forest)), ("extra", FrozenEstimator(extra))]
    cases = {
        ("fresh", "voters that fit trained"): (trained, fresh),
        ("seen", "fit's rows, reversed"): (trained, own[::-1]),
        ("seen", "the whole set, before the split"): (trained, np.r_[old, own, fresh]),
        ("seen", "100 fresh rows, 20 times each"): (trained, fresh[:100].repeat(20)),
    }
    for name, voters in (
        ("a forest's 20 trees", voters_from(forest)),
        ("two fitted forests", forests),
    ):
        honest, reused = (kind(voters, voting="soft").fit(X[rows], y[rows]) for rows in (own, old))
        cases["fresh", f"{name}, the rows of the weights"] = honest, own
        cases["fresh", f"{name}, other rows"] = honest, fresh
        cases["seen", f"{name}, their own rows"] = reused, old
        cases["seen", f"{name}, their own rows reversed"] = reused, old[::-1]
    return {case: alarm(vote, X[rows], y[rows]) for case, (vote, rows) in cases.items()}


def stored_alarms(X: pd.DataFrame | np.ndarray, y: np.ndarray) -> Iterator[bool]:
    for k in 3, X.shape[1]:
        votes = X[:, :k] if isinstance(X, np.ndarray) else X.iloc[:, :k]
        for n in 200, len(y) // 2:
            vote = MinCqMulticlassClassifier("precomputed").fit(votes[:n], y[:n])
            yield alarm(vote, votes[:n], y[:n])
            yield alarm(vote, votes[n:], y[n:], method="holdout")
            yield alarm(vote, votes[-200:], y[-200:], method="holdout")


def share_of_fit(vote: MinCqMulticlassClassifier, X: object, y: np.ndarray) -> str:
    spent, shares = [], []

    def timed(*arguments: object, record=base._history) -> object:
        start = time.perf_counter()
        result = record(*arguments)
        spent.append(time.perf_counter() - start)
        return result

    with patch.object(base, "_history", timed):
        for _ in range(5):
            start = time.perf_counter()
            vote.fit(X, y)
            shares.append(spent[-1] / (time.perf_counter() - start - spent[-1]))
    return f"{1000 * np.median(spent):.1f} ms, {np.median(shares):.1%}"


if __name__ == "__main__":
    folder = protocol.parser(__doc__).parse_args().data
    sets, answers = protocol.load(folder, "multiclass"), protocol.load_votes(folder)
    every = sets | {f"{n} (labels)": d for n, d in protocol.load(folder, "multilabel").items()}
    plan = [(name, seed) for name in every for seed in protocol.SEEDS]
    runs = Parallel(n_jobs=-1)(delayed(alarms)(*every[name], seed) for name, seed in plan)
    table, rows = pd.DataFrame(runs, index=[name for name, _ in plan]), []
    for case, raised in table.items():
        wrong = sorted(set(raised.index[raised == (case[0] == "fresh")]))
        rows.append([*case, f"{raised.sum()} of {len(raised)}", ", ".join(wrong)])
    stored = [raised for data in answers.values() for raised in stored_alarms(*data)]
    rows.append(["fresh", "stored votes", f"{sum(stored)} of {len(stored)}", ""])
    print_table("Alarms", ["rows", "case", "alarms", "wrong on"], sorted(rows))

    X, y = max(sets.values(), key=lambda data: len(data[1]))
    pool, some = protocol.multiclass_pool(0), np.random.default_rng(0).permutation(len(y))[:2000]
    fitted = [(name, model.fit(X[some], y[some])) for name, model in pool]
    costs = {
        "8 voters to train, 2,000 rows": (MinCqMulticlassClassifier(pool), X[some], y[some]),
        "8 fitted voters": (MinCqMulticlassClassifier(fitted, cv="prefit"), X, y),
        "20,000 × 100 × 10 stored shares": (
            MinCqMulticlassClassifier("precomputed"),
            *soft_votes(20_000, 100),
        ),
    } | {name: (MinCqMulticlassClassifier("precomputed"), *data) for name, data in answers.items()}
    rows = [[name, share_of_fit(*arguments)] for name, arguments in costs.items()]
    print_table("What the guard adds to `fit`", ["fit", "time"], rows)
