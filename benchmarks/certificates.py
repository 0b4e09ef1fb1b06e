"""Each certificate beside the test error, with voters, weights and test on separate rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import protocol
from report import print_table, summary
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.utils.parallel import Parallel, delayed

from mincq_multiclass import MinCqMulticlassClassifier, voters_from

MIN_ROWS = 3000
METHODS = ["gaussian", "cover", "tandem", "cbound"]


def figures(X: np.ndarray, y: np.ndarray, seed: int, forest: bool) -> dict[str, float]:
    """A third of the rows train the voters, a third give the weights, and a third test."""
    X_old, X, y_old, y = train_test_split(X, y, train_size=1 / 3, stratify=y, random_state=seed)
    X, X_test, y, y_test = train_test_split(X, y, train_size=0.5, random_state=seed)
    if forest:
        voters = voters_from(RandomForestClassifier(200, random_state=seed).fit(X_old, y_old))
    else:
        voters = [(name, m.fit(X_old, y_old)) for name, m in protocol.multiclass_pool(seed)]
    vote = MinCqMulticlassClassifier(voters, voting="soft", cv="prefit").fit(X, y)
    half = clone(vote).fit(X[::2], y[::2])
    return {
        "test error": 1 - vote.score(X_test, y_test),
        "equal weights' error": 1
        - clone(vote).set_params(alpha=np.inf).fit(X, y).score(X_test, y_test),
        "holdout, test rows": vote.certify(X_test, y_test).risk_bound,
        **{method: vote.certify(X, y, method=method).risk_bound for method in METHODS},
        "split: holdout": half.certify(X[1::2], y[1::2]).risk_bound,
        "split: test error": 1 - half.score(X_test, y_test),
    }


def abstention(sets: protocol.DataSets) -> Iterator[list[str]]:
    """In thirds: the weights, the certificate, and the test."""
    for name, (X, y) in sets.items():
        first, second, test = (slice(i * len(y) // 3, (i + 1) * len(y) // 3) for i in range(3))
        for calibration in None, "classwise":
            vote = MinCqMulticlassClassifier("precomputed", calibration=calibration)
            certificate = vote.fit(X[first], y[first]).certify(X[second], y[second], max_risk=0.02)
            decided = vote.predict_confidence(X[test]) > certificate.threshold
            wrong = vote.predict(X[test]) != y[test]
            risk = f"{100 * wrong[decided].mean():.1f}" if decided.any() else ""
            yield [
                name,
                str(calibration),
                f"{100 * wrong.mean():.1f}",
                f"{100 * decided.mean():.1f}",
                risk,
            ]


def holdout_and_other(sets: protocol.DataSets) -> Iterator[list[str]]:
    """The first half of the rows gives the weights, and the second half both certificates."""
    for name, (X, y) in sets.items():
        half = len(y) // 2
        vote = MinCqMulticlassClassifier("precomputed", calibration=None).fit(X[:half], y[:half])
        methods = "holdout", "gaussian" if X.shape[1] > 20 else "cover"
        holdout, other = (vote.certify(X[half:], y[half:], method=m) for m in methods)
        figures = 1 - vote.score(X[half:], y[half:]), holdout.risk_bound, other.risk_bound
        yield [name, *(f"{100 * value:.1f}" for value in figures), other.method]


if __name__ == "__main__":
    folder = protocol.parser(__doc__).parse_args().data
    sets = protocol.large(protocol.load(folder, "multiclass"), MIN_ROWS)
    plan = [(name, seed) for name in sets for seed in protocol.SEEDS]
    for title, forest in ("8 mixed voters", False), ("The 200 trees of a forest", True):
        runs = Parallel(n_jobs=-1)(
            delayed(figures)(*sets[name], seed, forest) for name, seed in plan
        )
        table = pd.DataFrame(runs, index=[name for name, _ in plan]).groupby(level=0).mean()
        rows = [[name, *(f"{100 * v:.1f}" for v in row)] for name, row in table.iterrows()]
        for base in "test error", "cover", "tandem":
            rows.append([f"**÷ {base}**", *(summary(table[name] / table[base]) for name in table)])
        print_table(f"{title}: errors and bounds at δ = 0.05, %", ["set", *table], rows)
    header = ["set", "error", "holdout", "other", "its method"]
    print_table("Stored predictions, %", header, holdout_and_other(protocol.load_votes(folder)))
    header = ["set", "calibration", "error on all", "covered", "error where covered"]
    print_table("`max_risk=0.02`: test rows, %", header, abstention(protocol.load_votes(folder)))
