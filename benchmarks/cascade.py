"""What a cascade saves at a disagreement of 1%: calls to real models, or with --speed time."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import protocol
from measure import Row, seconds
from report import geometric_mean, print_table, summary
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import train_test_split

from mincq_multiclass import CascadeClassifier, MinCqMulticlassClassifier

MIN_ROWS = 4000
BATCH = 10_000
ALLOWED = 0.01


def by_the_clock(X: np.ndarray, y: np.ndarray) -> dict[tuple[str, str], float]:
    """The voters get at most 2,000 rows. Of the rest, the cascade gets two thirds."""
    n_train = min(2000, len(y) // 3)
    X, X_rest, y, y_rest = train_test_split(X, y, train_size=n_train, stratify=y, random_state=0)
    unlabelled, X_test, _, y_test = train_test_split(
        X_rest, y_rest, test_size=1 / 3, random_state=0
    )
    pool = protocol.multiclass_pool(0)
    options = {"voting": "soft", "calibration": "classwise"}
    # The two votes train the same voters on the same folds, so they share that work.
    with tempfile.TemporaryDirectory() as memory:
        classwise = partial(MinCqMulticlassClassifier, pool, memory=memory, **options)
        models = {
            "the vote": classwise(),
            "VotingClassifier": VotingClassifier(pool, voting="soft"),
            "max_voters=3": classwise(max_voters=3),
        }
        for model in models.values():
            model.set_params(n_jobs=2).fit(X, y).set_params(n_jobs=None)
    cascade = CascadeClassifier(models["the vote"], max_disagreement=ALLOWED).fit(unlabelled)
    models["cascade"] = cascade
    batch = X_test[np.random.default_rng(0).integers(len(y_test), size=BATCH)]
    times = {
        "batch": seconds(*(partial(m.predict, batch) for m in models.values()), repeats=3),
        "one row": seconds(
            *(partial(row_by_row, m, batch[:30]) for m in models.values()), repeats=1
        ),
    }
    found = {("error", name): 1 - m.score(X_test, y_test) for name, m in models.items()}
    for title, took in times.items():
        found |= {(title, name): took[0] / own for name, own in zip(models, took, strict=True)}
    differs = cascade.predict(X_test) != models["the vote"].predict(X_test)
    return found | {
        ("own", "by costs"): 1 / cascade.cost_share_,
        ("own", "differs"): differs.mean(),
    }


def row_by_row(model: object, X: np.ndarray) -> None:
    for row in X:
        model.predict(row[None])


def through_ask(
    X: pd.DataFrame, y: np.ndarray, costs: np.ndarray, allowed: float, seed: int
) -> list[float]:
    """In random thirds: the vote, the cascade, and the test."""
    first, second, test = np.array_split(np.random.default_rng(seed).permutation(len(y)), 3)
    prices = dict(zip(X.columns, costs, strict=True))
    vote = MinCqMulticlassClassifier("precomputed", calibration="classwise" if allowed else None)
    vote.fit(X.iloc[first], y[first])
    cascade = CascadeClassifier(vote, costs=prices, max_disagreement=allowed).fit(X.iloc[second])
    bills = []

    def ask(voter: str, rows: np.ndarray) -> pd.Series:
        bills.append(prices[voter] * len(rows))
        return X[voter].iloc[rows]

    predicted, full = cascade.predict(test, ask=ask), vote.predict(X.iloc[test])
    rates = predicted != full, full != y[test], predicted != y[test]
    return [len(test) * sum(cascade.costs_.values()) / sum(bills), *np.mean(rates, axis=1)]


def savings(folder: Path | None) -> Iterator[Row]:
    for name, (X, y) in protocol.load_votes(folder).items():
        if not isinstance(X, pd.DataFrame):
            continue
        costs = prices_of(folder, name)
        for title, allowed in ("plain, exact", 0), ("classwise, 1%", ALLOWED):
            runs = [through_ask(X, y, costs, allowed, seed) for seed in protocol.SEEDS]
            times, *rates = np.transpose(runs)
            saving = f"{geometric_mean(times)[0]:.1f} ({times.min():.1f} to {times.max():.1f})"
            yield [name, title, saving, *(f"{100 * rate.mean():.2f}" for rate in rates)]


def prices_of(folder: Path, name: str) -> np.ndarray:
    with np.load(folder / "votes" / f"{name}.npz") as file:
        return file["cost"] if "cost" in file else np.ones(len(file["names"]))


def print_speeds(folder: Path | None) -> None:
    sets = protocol.large(protocol.load(folder, "multiclass"), MIN_ROWS)
    table = pd.DataFrame({name: by_the_clock(*data) for name, data in sets.items()}).T
    columns = [("batch", "cascade"), ("own", "by costs"), ("own", "differs")]
    rows = ([name, *(f"{row[column]:.3g}" for column in columns)] for name, row in table.iterrows())
    print_table("The cascade", ["set", "times as fast", "by its costs", "differs"], rows)
    rows = (
        [
            name,
            summary(table["batch", name]),
            summary(table["one row", name]),
            f"{100 * errors.mean():.2f}",
        ]
        for name, errors in table["error"].items()
    )
    print_table(
        "Times as fast as the vote", ["", f"{BATCH:,} rows", "one row", "mean error, %"], rows
    )
    print(f"\nBy its costs, the cascade is {summary(table['own', 'by costs'])} times as cheap.")


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--speed", action="store_true", help="time predict on live models")
    arguments = parser.parse_args()
    if arguments.speed:
        print_speeds(arguments.data)
    else:
        header = ["set", "vote", "times cheaper", "differs, %", "vote's error, %", "cascade's, %"]
        print_table("Counted through ask", header, savings(arguments.data))
