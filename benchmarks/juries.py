"""Real juries, crowds and labelling rules, with 50 labels, 200, and half of the rows."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import peers
import protocol
from crowdkit.aggregation import DawidSkene
from peers import error, log_loss
from report import print_means, print_ratios, print_table, summary
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.utils.parallel import Parallel, delayed

from mincq_multiclass import MinCqMulticlassClassifier

MAX_ROWS = 6000
SIZES = {"50 labels": 50, "200 labels": 200, "half of the rows": None}
OFFSETS = {"error": 0.01, "log loss": 0.03}
LOSSES = {"error": error, "log loss": log_loss}
OURS = "classwise"
OUTAGE_DRAWS = 5


class Pool:
    """One draw of labelled rows, and the test rows. A gap is −1 in hard votes."""

    def __init__(self, path: Path, size: int | None, draw: int) -> None:
        with np.load(path) as file:
            votes, y = file["votes"], file["y"].astype(int)
        rows = np.random.default_rng(0).permutation(len(y))[:MAX_ROWS]
        first, test = np.array_split(rows, 2)
        labelled = np.random.default_rng(draw).permutation(first)[:size]
        self.is_hard = votes.ndim == 2
        self.n_classes = int(max(votes.max(), y.max())) + 1 if self.is_hard else votes.shape[2]
        votes = votes.astype(int if self.is_hard else float)
        self.votes, self.y = votes[labelled], y[labelled]
        self.test, self.y_test = votes[test], y[test]

    def shares(self, votes: np.ndarray) -> np.ndarray:
        """Of shape (rows, voters, classes), with zeros for a gap."""
        if self.is_hard:
            return (votes[..., None] == np.arange(self.n_classes)).astype(float)
        return votes / votes.sum(axis=2, keepdims=True)

    def with_gaps(self, votes: np.ndarray) -> np.ndarray:
        return np.where(votes < 0, np.nan, votes)

    def frequencies(self) -> np.ndarray:
        counts = np.bincount(self.y, minlength=self.n_classes) + 1
        return counts / counts.sum()


def ours(pool: Pool, calibration: str | None, voters: object = slice(None)):
    vote = MinCqMulticlassClassifier(
        "precomputed", calibration=calibration, classes=range(pool.n_classes)
    )
    return vote.fit(pool.with_gaps(pool.votes[:, voters]), pool.y)


def as_probabilities(shares: np.ndarray, pool: Pool) -> np.ndarray:
    """The commonest class takes a tie, and a row with no vote."""
    shares = shares + 1e-9 * pool.frequencies()
    return shares / shares.sum(axis=1, keepdims=True)


def best_voter(pool: Pool, loss) -> np.ndarray:
    seen = pool.shares(pool.votes).swapaxes(0, 1)
    best = np.argmin([loss(as_probabilities(shares, pool), pool.y) for shares in seen])
    return as_probabilities(pool.shares(pool.test)[:, best], pool)


def logistic(X: np.ndarray, y: np.ndarray, X_test: np.ndarray, n_classes: int, C: float):
    probabilities = np.zeros((len(X_test), n_classes))
    if len(set(y)) == 1:
        probabilities[:, y[0]] = 1
        return probabilities
    model = LogisticRegression(C=C, max_iter=1000).fit(X, y)
    probabilities[:, model.classes_] = model.predict_proba(X_test)
    return probabilities


def stacking(pool: Pool) -> dict[str, np.ndarray]:
    """Plain, and with the C that five folds find best for each loss."""
    X, X_test = (pool.shares(v).reshape(len(v), -1) for v in (pool.votes, pool.test))
    tried = np.zeros((len(peers.STRENGTHS), len(X), pool.n_classes))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        for i, C in enumerate(peers.STRENGTHS):
            tried[i, test] = logistic(X[train], pool.y[train], X[test], pool.n_classes, C)
    strengths = {"plain": 1} | {
        name: peers.STRENGTHS[np.argmin([loss(p, pool.y) for p in tried])]
        for name, loss in LOSSES.items()
    }
    return {name: logistic(X, pool.y, X_test, pool.n_classes, C) for name, C in strengths.items()}


def dawid_skene(pool: Pool) -> np.ndarray:
    """Each voter's confusion matrix from the labelled rows, smoothed as ours is."""
    q = pool.n_classes
    counts = np.einsum("ic,ija->jca", np.eye(q)[pool.y], pool.shares(pool.votes), optimize=True)
    counts += 1 / q + np.eye(q)
    log_chances = np.log(counts / counts.sum(axis=2, keepdims=True))
    evidence = np.einsum("ija,jca->ic", pool.shares(pool.test), log_chances, optimize=True)
    return softmax(evidence + np.log(pool.frequencies()), axis=1)


def crowd_kit(pool: Pool) -> np.ndarray:
    """It gets the same labels, and also learns from the test rows' votes."""
    codes = np.concatenate([pool.votes, pool.test])
    codes = codes if pool.is_hard else codes.argmax(axis=2)
    tasks, workers = np.nonzero(codes >= 0)
    answers = pd.DataFrame({"task": tasks, "worker": workers, "label": codes[tasks, workers]})
    gold = pd.Series(pool.y)
    gold = gold[gold.index.isin(tasks) & gold.isin(answers["label"])]
    found = DawidSkene(n_iter=20).fit_predict_proba(answers, gold)
    found = found.reindex(index=range(len(pool.y), len(codes)), columns=range(pool.n_classes))
    return as_probabilities(found.fillna(0).to_numpy(), pool)


def figures(pool: Pool) -> dict[tuple[str, str], float]:
    stacked = stacking(pool)
    test = pool.with_gaps(pool.test)
    shared = {
        "equal weights": as_probabilities(pool.shares(pool.test).sum(axis=1), pool),
        "Dawid-Skene": dawid_skene(pool),
        "crowd-kit": crowd_kit(pool),
        "our default": ours(pool, None).predict_proba(test),
        OURS: ours(pool, OURS).predict_proba(test),
    }
    found = {}
    for figure, loss in LOSSES.items():
        own = {
            "stacking": stacked["plain"],
            "tuned stacking": stacked[figure],
            "best voter": best_voter(pool, loss),
        }
        found |= {(figure, name): loss(p, pool.y_test) for name, p in (own | shared).items()}
    return found


def outage_figures(pool: Pool) -> dict[tuple[str, str], float]:
    """The log loss with some voters down, and that of a refit on the others."""
    k = pool.votes.shape[1]
    orders = [np.random.default_rng(draw).permutation(k) for draw in range(OUTAGE_DRAWS)]
    found = {}
    for calibration in "temperature", OURS:
        vote = ours(pool, calibration)
        remaining = {
            "the best is down": [np.delete(range(k), vote.voter_results_["risk"].argmin())],
            "half are down": [np.sort(order[: k // 2]) for order in orders],
            "the best is left": [vote.voter_results_["risk"].argsort()[:1]],
            "any one is left": [order[:1] for order in orders],
        }
        for title, draws in remaining.items():
            down, refit = np.mean([outage_losses(pool, vote, voters) for voters in draws], axis=0)
            found[calibration, title] = (down + 0.03) / (refit + 0.03)
    return found


def outage_losses(pool: Pool, vote, voters: np.ndarray) -> list[float]:
    test = np.full(pool.test.shape, np.nan)
    test[:, voters] = pool.with_gaps(pool.test[:, voters])
    refitted = ours(pool, vote.calibration, voters).predict_proba(test[:, voters])
    return [log_loss(p, pool.y_test) for p in (vote.predict_proba(test), refitted)]


def _run(function, path: Path, size: int | None, draw: int) -> dict:
    warnings.simplefilter("ignore")  # few labels, silent voters and peers that do not converge
    return function(Pool(path, size, draw))


def table_of(function, paths: list[Path], size: int | None) -> pd.DataFrame:
    """A row for each pool: the mean over three draws of a small size."""
    plan = [(path, draw) for path in paths for draw in (protocol.SEEDS if size else [0])]
    runs = Parallel(n_jobs=-1)(delayed(_run)(function, path, size, draw) for path, draw in plan)
    table = pd.DataFrame(runs, index=[path.stem for path, _ in plan])
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    return table.groupby(level=0).mean()


def outage_rows(paths: list[Path]) -> Iterator[list[str]]:
    """Only a voter that nearly always votes can be down, so this takes the pools of such voters."""
    pools = {path: Pool(path, None, 0) for path in paths}
    complete = [path for path, pool in pools.items() if (pool.votes < 0).mean(axis=0).max() < 0.01]
    for (calibration, title), ratios in table_of(outage_figures, complete, None).items():
        yield [calibration, title, f"{summary(ratios)} on {len(ratios)} pools"]


if __name__ == "__main__":
    folder = protocol.parser(__doc__).parse_args().data
    paths = sorted(folder.glob("votes/*.npz")) if folder else []
    if not paths:
        raise SystemExit("This benchmark needs --data DIR, with votes/*.npz; see docs/data.md.")
    hard = [path.stem for path in paths if Pool(path, 1, 0).is_hard]
    for title, size in SIZES.items():
        table = table_of(figures, paths, size)
        print_means(f"Error, {title}", table["error"])
        for figure, offset in OFFSETS.items():
            losses = table[figure] + offset
            print_ratios(f"{figure}, {title}, hard votes", losses.loc[hard], OURS)
            if len(hard) < len(paths):
                print_ratios(f"{figure}, {title}, soft votes", losses.drop(hard), OURS)
    print_table(
        "Outages: log loss ÷ a refit's", ["calibration", "outage", "ratio"], outage_rows(paths)
    )
