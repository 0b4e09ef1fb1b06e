"""Free-text answers: the error and the Brier score beside four peers, or with --speed the time."""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import measure
import numpy as np
import pandas as pd
import report
from sklearn.linear_model import LogisticRegression

from mincq_multiclass import MinCqAnswerEnsemble
from mincq_multiclass._io.keys import label_key

OURS = "MinCqAnswerEnsemble"
SIZES = {"50 labels": 50, "200 labels": 200, "half of the rows": None}
MOST_ROWS = 6000
DRAWS = 3
# Added to each error and Brier score, so that a figure near 0 cannot rule a mean of ratios.
FLOOR = 0.01

# Among many transcribers, some have no row in a small sample.
warnings.filterwarnings("ignore", "The voters .* have no vote")


class Row(NamedTuple):
    """What the peers see of one question. They compare answers by our default rule."""

    backers: np.ndarray  # (candidates, voters), in the order of the candidates' first voters
    right: np.ndarray  # (candidates,)


def load(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    table = table.sample(frac=1, random_state=0).head(MOST_ROWS).reset_index(drop=True)
    truths = table.pop("truth").map(lambda text: [t for t in text.split(" ||| ") if t.strip()])
    return table, truths


def to_row(answers: np.ndarray, truths: list[str]) -> Row:
    keys = [label_key(answer) for answer in answers]
    candidates = [key for key in dict.fromkeys(keys) if key is not None]
    backers = np.array([[key == candidate for key in keys] for candidate in candidates], float)
    right_keys = set(map(label_key, truths))
    right = np.array([candidate in right_keys for candidate in candidates], bool)
    return Row(backers.reshape(len(candidates), len(keys)), right)


def weighted_error(rows: list[Row], weights: np.ndarray) -> float:
    """Candidates that tie share the credit, as if one were drawn at random."""
    credit = 0.0
    for backers, right in rows:
        if len(right):
            totals = backers @ weights
            credit += right[totals >= totals.max() - 1e-9].mean()
    return 1 - credit / len(rows)


def logistic_scorer(train: list[Row], test: list[Row]) -> tuple[np.ndarray, np.ndarray]:
    """Learn from its backers whether a candidate is right. Return the hits and confidences."""

    def features(row: Row) -> np.ndarray:
        return np.column_stack([row.backers, row.backers.sum(axis=1) / max(row.backers.sum(), 1)])

    model = LogisticRegression(max_iter=1000)
    model.fit(np.vstack(list(map(features, train))), np.concatenate([row.right for row in train]))
    chances = model.predict_proba(np.vstack(list(map(features, test))))[:, 1]
    by_row = np.split(chances, np.cumsum([len(row.right) for row in test])[:-1])
    pairs = zip(test, by_row, strict=True)
    hits = [len(own) > 0 and row.right[own.argmax()] for row, own in pairs]
    return np.array(hits), np.array([own.max(initial=0) for own in by_row])


def peer_figures(train: list[Row], test: list[Row]) -> dict[tuple[str, str], float]:
    n_right = sum(row.right @ row.backers for row in train)
    n_answers = sum(row.backers.sum(axis=0) for row in train)
    accuracy = (n_right + 1) / (n_answers + 2)
    n_wrong_answers = max(np.mean([len(row.right) for row in train]) - 1, 1)
    log_odds = np.log(n_wrong_answers * accuracy / (1 - accuracy)).clip(1e-3)
    best = n_right.argmax()
    hits, confidence = logistic_scorer(train, test)
    return {
        ("error", "commonest answer"): weighted_error(test, np.ones(len(n_right))),
        ("error", "log-odds weights"): weighted_error(test, log_odds),
        ("error", "best voter"): 1 - np.mean([row.right @ row.backers[:, best] for row in test]),
        ("error", "logistic scorer"): 1 - hits.mean(),
        ("Brier", "logistic scorer"): np.mean((confidence - hits) ** 2),
    }


def our_figures(
    X: pd.DataFrame, y: pd.Series, train: np.ndarray, test: np.ndarray
) -> dict[tuple[str, str], float]:
    vote = MinCqAnswerEnsemble().fit(X.iloc[train], y.iloc[train])
    pairs = zip(vote.predict(X.iloc[test]), y.iloc[test], strict=True)
    hits = np.array([label_key(answer) in map(label_key, truths) for answer, truths in pairs])
    confidence = vote.predict_confidence(X.iloc[test])
    return {("error", OURS): 1 - hits.mean(), ("Brier", OURS): np.mean((confidence - hits) ** 2)}


def draws(half: int, size: int | None) -> Iterator[np.ndarray]:
    if size is None:
        yield np.arange(half)
        return
    for seed in range(DRAWS):
        yield np.random.default_rng(seed).choice(half, min(size, half), replace=False)


def quality(paths: list[Path], title: str) -> None:
    figures: dict[str, dict[str, pd.Series]] = defaultdict(dict)
    for path in paths:
        X, y = load(path)
        rows = [to_row(*pair) for pair in zip(X.to_numpy(), y, strict=True)]
        half = len(X) // 2
        test = np.arange(half, len(X))
        for size_name, size in SIZES.items():
            runs = [
                peer_figures([rows[i] for i in train], rows[half:]) | our_figures(X, y, train, test)
                for train in draws(half, size)
            ]
            figures[size_name][path.name.partition(".")[0]] = pd.DataFrame(runs).mean()
    for size_name, by_set in figures.items():
        table = pd.DataFrame(by_set).T
        table.columns = pd.MultiIndex.from_tuples(table.columns)
        for figure in "error", "Brier":
            heading = f"{title}, {size_name}: {figure}"
            report.print_means(heading, table[figure])
            report.print_ratios(f"{heading} + {FLOOR}", table[figure] + FLOOR, OURS)


def distinct_answers(n_rows: int, form: str, n_voters: int = 20) -> tuple[pd.DataFrame, list[str]]:
    """Each row has its own truth, and each wrong answer, nine in ten, occurs only once."""
    rng = np.random.default_rng(0)
    ids = 1 + np.arange(n_rows * (n_voters + 1)).reshape(n_rows, -1)
    right = rng.random((n_rows, n_voters)) < np.linspace(0.02, 0.18, n_voters)
    cells = np.where(right, ids[:, :1], ids[:, 1:])
    columns = {f"model {j}": list(map(form.format, cells[:, j].tolist())) for j in range(n_voters)}
    return pd.DataFrame(columns), list(map(form.format, ids[:, 0].tolist()))


def speed() -> None:
    rows = []
    for kind, form in {"text": "Answer {}", "decimals": "{}.50"}.items():
        for n_rows in 10_000, 100_000:
            X, y = distinct_answers(n_rows, form)
            fit = partial(MinCqAnswerEnsemble().fit, X, y)
            factorize = partial(pd.factorize, X.to_numpy().ravel())
            what = f"fit, {n_rows:,} rows × 20 voters, {kind}"
            rows.append(measure.race(what, fit, "pandas.factorize", factorize, repeats=3))
    report.print_table("Nearly all answers distinct", measure.RACE_HEADER, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="a folder with answers/*.csv.gz")
    parser.add_argument("--speed", action="store_true", help="time fit on a generated table")
    arguments = parser.parse_args()
    if arguments.speed:
        speed()
        return
    paths = sorted(arguments.data.glob("answers/*.csv.gz")) if arguments.data else []
    if not paths:
        parser.error("Pass --data DIR, where DIR holds answers/*.csv.gz, or --speed.")
    quality([path for path in paths if ".norm." in path.name], "Normalised")
    quality([path for path in paths if ".norm." not in path.name], "Raw")


if __name__ == "__main__":
    main()
