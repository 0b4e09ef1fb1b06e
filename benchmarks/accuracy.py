"""Test error beside other ways to combine the same votes, multiclass and multi-label."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import protocol
from peers import autogluon_weights, by_voter
from report import geometric_mean, print_table, record, summary
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict, train_test_split

from mincq_multiclass import MinCqMulticlassClassifier, MinCqMultiLabelClassifier

BASELINE = "equal soft"
# Shown, but left out of the summary: its errors are too few to compare.
TOO_EASY = {"genbase"}


class Replay(ClassifierMixin, BaseEstimator):
    """Casts votes that were computed once. X has shape (rows, voters, outputs)."""

    def __init__(self, voter: int) -> None:
        self.voter = voter

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Replay":
        self.classes_, self.multilabel_ = np.arange(X.shape[2]), y.ndim == 2
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.voter]

    def predict(self, X: np.ndarray) -> np.ndarray:
        votes = self.predict_proba(X)
        return (votes > 0.5).astype(int) if self.multilabel_ else votes.argmax(axis=1)


def replays(votes: np.ndarray, y: np.ndarray) -> list[tuple[str, Replay]]:
    return [(f"v{j}", Replay(j).fit(votes, y)) for j in range(votes.shape[1])]


def best_voter(votes: np.ndarray, y: np.ndarray) -> Replay:
    return min(
        (voter for _, voter in replays(votes, y)), key=lambda v: np.mean(v.predict(votes) != y)
    )


def multiclass_errors(X: np.ndarray, y: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """For each combiner, which test rows it gets wrong."""
    n_train = min(int(0.7 * len(y)), 2000)
    sizes = {"train_size": n_train, "test_size": min(len(y) - n_train, 5000)}
    X, X_test, y, y_test = train_test_split(X, y, **sizes, stratify=y, random_state=seed)
    pool = [model for _, model in protocol.multiclass_pool(seed)]
    votes = np.stack([cross_val_predict(m, X, y, method="predict_proba") for m in pool], axis=1)
    test = np.stack([model.fit(X, y).predict_proba(X_test) for model in pool], axis=1)
    voters = replays(votes, y)

    def ours(**options: str) -> np.ndarray:
        return MinCqMulticlassClassifier(voters, cv="prefit", **options).fit(votes, y).predict(test)

    stacking = StackingClassifier(voters, LogisticRegression(max_iter=1000), cv="prefit")
    predictions = {
        "equal hard": VotingClassifier(voters).fit(votes, y).predict(test),
        BASELINE: VotingClassifier(voters, voting="soft").fit(votes, y).predict(test),
        "best voter": best_voter(votes, y).predict(test),
        "stacking": stacking.fit(votes, y).predict(test),
        "AutoGluon": (autogluon_weights(by_voter(votes), y) @ test).argmax(axis=1),
        "ω hard": ours(),
        "ω soft": ours(voting="soft"),
        "strength soft": ours(voting="soft", margin="strength"),
    }
    return {name: predicted != y_test for name, predicted in predictions.items()}


def multilabel_errors(X: np.ndarray, Y: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """For each combiner, which (row, label) pairs of the test set it gets wrong."""
    X, X_test, Y, Y_test = train_test_split(X, Y, train_size=0.7, random_state=seed)
    X_test, Y_test = X_test[:5000], Y_test[:5000]
    pool = MinCqMultiLabelClassifier(
        protocol.multilabel_pool(seed), voting="soft", alpha=np.inf, flatten_transform=False
    )
    parts = [pool.fit(X[train], Y[train]).transform(X[rest]) for train, rest in KFold(5).split(X)]
    votes = np.concatenate(parts, axis=1).swapaxes(0, 1)
    test = pool.fit(X, Y).transform(X_test).swapaxes(0, 1)

    def ours(**options: str) -> np.ndarray:
        vote = MinCqMultiLabelClassifier(replays(votes, Y), cv="prefit", **options)
        return vote.fit(votes, Y).predict(test)

    def stack(label: int) -> np.ndarray:
        if np.ptp(Y[:, label]) == 0:
            return np.full(len(test), Y[0, label])
        return LogisticRegression().fit(votes[..., label], Y[:, label]).predict(test[..., label])

    pairs = [votes[:, j].ravel() for j in range(votes.shape[1])]
    predictions = {
        "equal hard": (test > 0.5).mean(axis=1) > 0.5,
        BASELINE: test.mean(axis=1) > 0.5,
        "best voter": best_voter(votes, Y).predict(test),
        "stacking": np.column_stack([stack(label) for label in range(Y.shape[1])]),
        "AutoGluon": autogluon_weights(pairs, Y.ravel()) @ test > 0.5,
        "labelwise hard": ours(),
        "labelwise soft": ours(voting="soft"),
    }
    return {name: predicted != Y_test for name, predicted in predictions.items()}


def compare(title: str, sets: protocol.DataSets) -> dict[str, np.ndarray]:
    """Print the tables, and return each combiner's errors ÷ the baseline's, set by set."""
    errors, counts = {}, []
    for name, (X, y) in sets.items():
        run = multiclass_errors if y.ndim == 1 else multilabel_errors
        splits = [run(X, y, seed) for seed in protocol.SEEDS]
        wrong = np.array([list(split.values()) for split in splits]).swapaxes(0, 1)
        wrong = wrong.reshape(len(wrong), -1)
        errors[name], combiners = wrong.mean(axis=1), list(splits[0])
        if name not in TOO_EASY:
            counts.append(np.maximum(wrong.sum(axis=1), 0.5))  # no error at all counts as half
    counts = dict(zip(combiners, np.transpose(counts), strict=True))
    ratios = {name: count / counts[BASELINE] for name, count in counts.items()}
    rows = [[name, *(f"{100 * error:.2f}" for error in row)] for name, row in errors.items()]
    rows.append([f"**÷ {BASELINE}**", *map(summary, ratios.values())])
    rows.append(["**wins–ties–losses**", *map(record, ratios.values())])
    print_table(f"{title}, %", ["set", *combiners], rows)
    peers = ["best voter", "stacking", "AutoGluon"]
    paired = {ours: [counts[ours] / counts[peer] for peer in peers] for ours in combiners[5:]}
    print_table(
        "Set by set against each peer (wins–ties–losses)",
        ["", *(f"÷ {peer}" for peer in peers)],
        [[ours, *(f"{summary(r)} ({record(r)})" for r in row)] for ours, row in paired.items()],
    )
    return ratios


def plot(results: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    figure, axes = plt.subplots(1, len(results), figsize=(10, 3.4), layout="constrained")
    for ax, (title, ratios) in zip(np.atleast_1d(axes), results.items(), strict=True):
        for place, values in enumerate(ratios.values()):
            color = "C0" if place >= 5 else "0.35"
            ax.plot(values, np.full(len(values), place), "|", color=color, alpha=0.45)
            mean, error = geometric_mean(values)
            ax.errorbar(mean, place, xerr=error, fmt="o", color=color)
        ax.axvline(1, color="0.7", linewidth=0.8, zorder=0)
        ax.set_yticks(range(len(ratios)), list(ratios))
        ax.invert_yaxis()
        ax.set(title=title, xlabel=f"÷ {BASELINE} voting (lower is better)")
    figure.supxlabel("Ticks: data sets. Dots: geometric mean ± standard error.", fontsize="small")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where to save a picture")
    arguments = parser.parse_args()
    titles = {"multiclass": "Multiclass error", "multilabel": "Multi-label Hamming loss"}
    results = {
        title: compare(title, sets)
        for kind, title in titles.items()
        if (sets := protocol.load(arguments.data, kind))
    }
    if arguments.plot:
        plot(results, arguments.plot)
