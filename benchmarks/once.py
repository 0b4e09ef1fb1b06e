"""Training each voter once (`cv=0.1`), beside VotingClassifier and the default folds."""

import time

import numpy as np
import pandas as pd
import protocol
from report import print_means, print_table, record, summary
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import ShuffleSplit, train_test_split
from sklearn.utils.parallel import Parallel, delayed

from mincq_multiclass import MinCqMulticlassClassifier

BASELINE = "VotingClassifier"
# Added before any ratio is taken, or a few near-perfect sets would decide the mean.
OFFSETS = {"fit time": 0, "error": 0.01, "log loss": 0.03}
MIN_ROWS = 3000
MOST_ROWS = 3000


def models(seed: int) -> dict[str, object]:
    pool = protocol.multiclass_pool(seed)

    def ours(**options: object) -> MinCqMulticlassClassifier:
        return MinCqMulticlassClassifier(pool, voting="soft", **options)

    return {
        BASELINE: VotingClassifier(pool, voting="soft"),
        "cv=0.1": ours(cv=0.1),
        "cv=0.1, classwise": ours(cv=0.1, calibration="classwise"),
        "one split, then refit": ours(cv=ShuffleSplit(1, test_size=0.2, random_state=0)),
        "five folds (default)": ours(),
    }


def n_training_rows(y: np.ndarray) -> int:
    return min(int(0.7 * len(y)), MOST_ROWS)


def figures(X: np.ndarray, y: np.ndarray, seed: int) -> dict[tuple[str, str], float]:
    """By figure and model. The models of one split are timed in turn, in one process."""
    n_train = n_training_rows(y)
    sizes = {"train_size": n_train, "test_size": min(len(y) - n_train, 5000)}
    X, X_test, y, y_test = train_test_split(X, y, **sizes, stratify=y, random_state=seed)
    found = {}
    for name, model in models(seed).items():
        start = time.perf_counter()
        model.fit(X, y)
        found["fit time", name] = time.perf_counter() - start
        p = model.predict_proba(X_test)
        found["error", name] = np.mean(p.round(12).argmax(axis=1) != y_test)
        found["log loss", name] = -np.log(p[np.arange(len(p)), y_test].clip(1e-6)).mean()
    return found


def print_summary(table: pd.DataFrame) -> None:
    rows = []
    for name in table["error"]:
        cells = [name]
        for figure, offset in OFFSETS.items():
            ratios = (table[figure][name] + offset) / (table[figure][BASELINE] + offset)
            cells.append(f"{summary(ratios)} ({record(ratios)})")
        rows.append(cells)
    title = f"{len(table)} sets: ÷ {BASELINE} (wins–ties–losses)"
    print_table(title, ["", *OFFSETS], rows[1:])


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--splits", type=int, default=1, help="the number of splits of each set")
    parser.add_argument("--jobs", type=int, default=2, help="how many splits run at a time")
    arguments = parser.parse_args()
    sets = protocol.large(protocol.load(arguments.data, "multiclass"), MIN_ROWS)
    plan = [(name, seed) for name in sets for seed in range(arguments.splits)]
    jobs = (delayed(figures)(*sets[name], seed) for name, seed in plan)
    table = pd.DataFrame(Parallel(arguments.jobs)(jobs), index=[name for name, _ in plan])
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    table = table.groupby(level=0).mean()
    for figure in OFFSETS:
        print_means(figure.capitalize(), table[figure])
    print_summary(table)
