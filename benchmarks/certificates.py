"""Each certificate beside the test error, with voters, weights and test on separate rows."""

import numpy as np
import protocol
from report import print_table, summary
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from mincq_multiclass import MinCqMulticlassClassifier, voters_from

MIN_ROWS = 3000
COLUMNS = ["equal weights' error", "test error", "holdout", "cover", "tandem", "cbound"]


def figures(X: np.ndarray, y: np.ndarray, seed: int, forest: bool) -> list[float]:
    """A third of the rows train the voters, a third give the weights, and a third test."""
    X_old, X, y_old, y = train_test_split(X, y, train_size=1 / 3, stratify=y, random_state=seed)
    X, X_test, y, y_test = train_test_split(X, y, train_size=0.5, random_state=seed)
    if forest:
        voters = voters_from(RandomForestClassifier(200, random_state=seed).fit(X_old, y_old))
    else:
        voters = [(name, m.fit(X_old, y_old)) for name, m in protocol.multiclass_pool(seed)]
    equal, vote = (
        MinCqMulticlassClassifier(voters, voting="soft", cv="prefit", alpha=alpha).fit(X, y)
        for alpha in (np.inf, "auto")
    )
    return [
        1 - equal.score(X_test, y_test),
        1 - vote.score(X_test, y_test),
        vote.certify(X_test, y_test, method="holdout").risk_bound,
        *(vote.certify(X, y, method=method).risk_bound for method in COLUMNS[3:]),
    ]


if __name__ == "__main__":
    folder = protocol.parser(__doc__).parse_args().data
    sets = protocol.load(folder, "multiclass")
    # No set that ships with scikit-learn is as large, so the largest stands in.
    least = min(MIN_ROWS, max(len(y) for _, y in sets.values()))
    sets = {name: data for name, data in sets.items() if len(data[1]) >= least}
    for title, forest in ("8 mixed voters", False), ("The 200 trees of a forest", True):
        table = np.array(
            [
                np.mean([figures(X, y, seed, forest) for seed in protocol.SEEDS], axis=0)
                for X, y in sets.values()
            ]
        )
        rows = [
            [name, *(f"{100 * v:.1f}" for v in row)] for name, row in zip(sets, table, strict=True)
        ]
        for base in "test error", "tandem":
            rows.append([f"**÷ {base}**", *map(summary, table.T / table[:, COLUMNS.index(base)])])
        print_table(f"{title}: errors and bounds at δ = 0.05, %", ["set", *COLUMNS], rows)
