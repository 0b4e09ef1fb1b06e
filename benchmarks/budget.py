"""What a cheaper vote costs: fewer folds, a budget of voters, and pruning."""

import itertools
import pickle
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import peers
import protocol
import votes
from accuracy import OFFSETS, ours
from blends import halves
from measure import Row
from report import print_ratios, print_table
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier

from mincq_multiclass import MinCqMulticlassClassifier, learn_weights

BUDGETS = 1, 2, 3, 5, 8, 12, 20, 28


def fewer_folds() -> Iterator[Row]:
    X, y = make_classification(150_000, 12, n_informative=8, n_classes=5, random_state=0)
    rare = np.where(np.arange(len(y)) < 150, 5, y)
    pool = [voter for voter in protocol.multiclass_pool(0) if voter[0] not in ("knn", "mlp")]
    vote = partial(MinCqMulticlassClassifier, pool, voting="soft")
    runs = [
        ("StackingClassifier", StackingClassifier(pool), y),
        ("`cv=None`", vote(), y),
        ("`cv=None`, classwise", vote(calibration="classwise"), y),
        ("`cv=5`", vote(cv=5), y),
        ("`cv=None`, with a class of 150 rows", vote(), rare),
    ]
    times = []
    for name, model, target in runs:
        start = time.perf_counter()
        model.set_params(n_jobs=2).fit(X[:100_000], target[:100_000])
        times.append(time.perf_counter() - start)
        error = 1 - model.score(X[100_000:], target[100_000:])
        yield [name, f"{times[-1]:.1f}", f"{times[0] / times[-1]:.2f}", f"{error:.4f}"]


def three_of_eight(data: votes.Split) -> dict[tuple[str, str], float]:
    def bound(voters: tuple[int, ...]) -> float:
        return learn_weights(data.votes[:, voters], data.y, alpha=0).objective

    vote = MinCqMulticlassClassifier("precomputed", max_voters=3).fit(data.votes, data.y)
    chosen = tuple(int(name[1:]) for name in vote.named_weights_)
    best = min(map(bound, itertools.combinations(range(8), 3)))
    combiners = {
        "stacking, all 8": peers.stacking(data),
        "ω, all 8": ours(data),
        "ω, 3": vote.predict_proba(data.test),
        "classwise, all 8": ours(data, calibration="classwise"),
        "classwise, 3": ours(data, calibration="classwise", max_voters=3),
    }
    errors = {("error", name): peers.error(p, data.y_test) for name, p in combiners.items()}
    return errors | {("choice", "best"): bound(chosen) <= best + 1e-12}


def curve(data: votes.Split, path: Path | None) -> Iterator[Row]:
    order = np.argsort([peers.error(p, data.y) for p in data.votes.swapaxes(0, 1)])
    tops = [
        data._replace(votes=data.votes[:, order[:m]], test=data.test[:, order[:m]]) for m in BUDGETS
    ]
    lines = {
        "the most accurate, equal weights": [top.test.mean(axis=1) for top in tops],
        "the most accurate, stacking": list(map(peers.stacking, tops)),
        "max_voters": [ours(data, max_voters=m) for m in BUDGETS],
        "max_voters, classwise": [
            ours(data, max_voters=m, calibration="classwise") for m in BUDGETS
        ],
    }
    figure, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for name, line in lines.items():
        errors = [100 * peers.error(p, data.y_test) for p in line]
        ax.plot(BUDGETS, errors, "o-", label=name)
        yield [name, *(f"{error:.1f}" for error in errors)]
    ax.set(xlabel="Language models called", ylabel="Test error, %", xticks=BUDGETS)
    ax.legend()
    if path:
        figure.savefig(path, dpi=100)


def pickles(sets: protocol.DataSets) -> Iterator[Row]:
    for name in sorted(sets, key=lambda name: -len(sets[name][1]))[:3]:
        X, y = sets[name]
        rows = np.random.default_rng(0).permutation(len(y))[:2000]
        vote = MinCqMulticlassClassifier(protocol.multiclass_pool(0), voting="soft")
        pruned = vote.fit(X[rows], y[rows]).prune()
        sizes = [len(pickle.dumps(item)) / 1e6 for item in (vote, pruned, pruned.estimators_)]
        yield [name, str(len(pruned.estimators_)), *(f"{size:.3f}" for size in sizes)]


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where to save a picture")
    arguments = parser.parse_args()
    sets = protocol.load(arguments.data, "multiclass")
    table = votes.mean_figures(three_of_eight, sets, arguments.cache)
    print_ratios(
        "Error + 0.01 with 3 of 8 voters", table["error"] + OFFSETS["error"], "classwise, 3"
    )
    print(f"\nThe best of 56 subsets was chosen in {table['choice', 'best'].mean():.1%} of runs.")
    if answers := protocol.load_votes(arguments.data).get("mmlu_pro"):
        rows = curve(halves(*answers), arguments.plot)
        print_table("mmlu_pro: error by number of voters, %", ["", *map(str, BUDGETS)], rows)
    header = ["set", "voters in use", "whole", "pruned", "those voters alone"]
    print_table("Pickles, MB", header, pickles(sets))
    header = ["", "fit, s", "times as fast as stacking", "test error"]
    print_table("100,000 rows, 6 voters", header, fewer_folds())
