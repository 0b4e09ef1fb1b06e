"""95% intervals for each class's share, beside Wilson's interval and ppi_py's.

Each pool of real votes stands for a population, and its share of a class is the truth. A draw takes
a table of 2,000 rows from it with replacement, and shows the labels of the first few.
"""

import warnings

import numpy as np
import pandas as pd
import protocol
from ppi_py import ppi_mean_ci
from report import print_table, summary
from scipy.stats import binomtest
from sklearn.utils.parallel import Parallel, delayed
from stored import Pool, load_pools

from mincq_multiclass import MinCqMulticlassClassifier, estimate_prevalence

SIZES = 30, 100, 300
N_ROWS = 2000
DELTA = 0.05
BASELINE = "Wilson"


def wilson(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Compute intervals of shape (classes, 2) from the labels alone."""
    tests = [binomtest(count, len(labels)) for count in np.bincount(labels, minlength=n_classes)]
    return np.array([test.proportion_ci(1 - DELTA, "wilson") for test in tests])


def ppi(shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Compute PPI++ intervals, with each class's share of a row's votes as the prediction."""
    intervals = []
    for c, column in enumerate(shares.T):
        labelled, unlabelled = np.split(column, [len(labels)])
        # Its power tuning divides by the predictions' variance. With none, it uses labels alone.
        power = None if np.ptp(column) else 0
        truth = (labels == c).astype(float)
        intervals.append(np.ravel(ppi_mean_ci(truth, labelled, unlabelled, DELTA, lam=power)))
    return np.clip(intervals, 0, 1)


def ours(table: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    y = np.full(len(table), np.nan)
    y[: len(labels)] = labels
    vote = MinCqMulticlassClassifier("precomputed", classes=range(n_classes))
    found = estimate_prevalence(vote, table, y, delta=DELTA)
    return np.column_stack([found.low, found.high])


def coverage(intervals: np.ndarray, y: np.ndarray) -> float:
    """Compute the fraction of the classes whose share of y lies in their interval."""
    shares = np.bincount(y, minlength=len(intervals)) / len(y)
    return np.mean((intervals[:, 0] <= shares) & (shares <= intervals[:, 1]))


def trials(name: str, pool: Pool, n_draws: int) -> list[dict[str, object]]:
    warnings.simplefilter("ignore", UserWarning)  # of rare classes, and of workers with no vote
    rng = np.random.default_rng(list(name.encode()))
    table, shares = pool.table(), pool.mean_shares()
    results = []
    for size in np.repeat(SIZES, n_draws):
        rows = rng.integers(len(pool.y), size=N_ROWS)
        labels = pool.y[rows[:size]]
        methods = {
            BASELINE: wilson(labels, pool.n_classes),
            "ppi_py": ppi(shares[rows], labels),
            "ours": ours(table[rows], labels, pool.n_classes),
        }
        for method, intervals in methods.items():
            figures = {
                "population": coverage(intervals, pool.y),
                "table": coverage(intervals, pool.y[rows]),
                "width": np.diff(intervals).mean(),
            }
            results.append({"pool": name, "labels": size, "method": method} | figures)
    return results


def print_summary(results: pd.DataFrame) -> None:
    widths = results.pivot_table("width", ["labels", "pool"], "method")
    rows = []
    for (size, method), draws in results.groupby(["labels", "method"]):
        held = (100 * draws[truth] for truth in ("population", "table"))
        cells = [f"{shares.mean():.1f} ± {shares.sem():.1f}" for shares in held]
        ratios = widths.loc[size, method] / widths.loc[size, BASELINE]
        rows.append([size, method, len(draws), *cells, summary(ratios)])
    header = ["labels", "method", "draws", "holds the pool's share, %", "the table's, %"]
    print_table("Over all the pools", [*header, "width ÷ Wilson's"], rows)


def print_by_pool(results: pd.DataFrame, figure: str, title: str) -> None:
    means = results.pivot_table(figure, "pool", ["labels", "method"])
    header = ["pool", *(f"{size}: {method}" for size, method in means)]
    rows = ([name, *(f"{100 * value:.1f}" for value in row)] for name, row in means.iterrows())
    print_table(title, header, rows)


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--draws", type=int, default=20, help="how many for each pool and size")
    arguments = parser.parse_args()
    pools = load_pools(arguments.data)
    jobs = (delayed(trials)(name, pool, arguments.draws) for name, pool in pools.items())
    results = pd.DataFrame([trial for run in Parallel(n_jobs=-1)(jobs) for trial in run])
    print_by_pool(results, "population", "Intervals that hold the pool's share, %")
    print_by_pool(results, "width", "Mean width, in points")
    print_summary(results)
