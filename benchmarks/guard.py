"""The guard of `certify`: false alarms on honest splits, and alarms on seen rows."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import answers
import numpy as np
import pandas as pd
import protocol
from report import print_table
from sklearn.base import clone
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator

from mincq_multiclass import (
    CascadeClassifier,
    CertifiedThresholdClassifier,
    MinCqAnswerEnsemble,
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    voters_from,
)

CHEAP = "bayes", "tree"
MOST_ROWS = 3000
OTHER_CAUSE = "not the guard"
# Whether the rows were fresh, the case, and a call that may be refused.
Trial = tuple[str, str, Callable[[], object]]


def refusal(call: Callable[[], object]) -> str | None:
    """Return the guard's sign, or the other cause, for which the call is refused, if it is."""
    try:
        call()
    except ValueError as error:
        if not str(error).startswith(("These rows do not look fresh", "The vote cannot be")):
            return f"{OTHER_CAUSE}: {error}"
        return str(error).partition(": ")[2].partition(". ")[0]
    return None


def tabular_trials(X: np.ndarray, y: np.ndarray, seed: int) -> Iterator[Trial]:
    order = np.random.default_rng(seed).permutation(len(y))
    old, own, fresh = np.array_split(order[:MOST_ROWS], 3)
    kind = MinCqMultiLabelClassifier if y.ndim == 2 else MinCqMulticlassClassifier

    def on(function: Callable, rows: np.ndarray, **options: str) -> Callable[[], object]:
        return partial(function, X[rows], y[rows], **options)

    pool = (protocol.multilabel_pool if y.ndim == 2 else protocol.multiclass_pool)(seed)
    cheap = [voter for voter in pool if voter[0] in CHEAP]
    trained = kind(cheap, voting="soft", cv=0.3).fit(X[own], y[own])
    yield "fresh", "voters that fit trained", on(trained.certify, fresh)
    yield "seen", "fit's rows, reversed", on(trained.certify, own[::-1])
    yield "seen", "the whole set, before the split", on(trained.certify, np.r_[old, own, fresh])
    yield "seen", "100 fresh rows, 20 times each", on(trained.certify, fresh[:100].repeat(20))

    forest, extra = (
        model(10, random_state=seed).fit(X[old], y[old])
        for model in (RandomForestClassifier, ExtraTreesClassifier)
    )
    forests = [("forest", FrozenEstimator(forest)), ("extra", FrozenEstimator(extra))]
    for name, voters in ("a forest's trees", voters_from(forest)), ("two forests", forests):
        vote = kind(voters, voting="soft")
        yield "seen", f"{name}, fit on their own rows", on(kind(voters).fit, old[::-1])
        yield "fresh", f"{name}, fit on twice as many", on(kind(voters).fit, np.r_[own, fresh])
        yield "fresh", f"{name}, fit", on(vote.fit, own)
        yield "fresh", f"{name}, the rows of the weights", on(vote.certify, own, method="cover")
        yield "fresh", f"{name}, other rows", on(vote.certify, fresh)
        yield "seen", f"{name}, their own rows", on(vote.certify, old[::-1])
    if y.ndim == 2:
        return

    screen = CertifiedThresholdClassifier(forest, min_recall={forest.classes_[0]: 0.8})
    yield "fresh", "thresholds on a plain forest", on(screen.fit, fresh)
    yield "seen", "thresholds on a plain forest", on(screen.fit, old)
    cascade = CascadeClassifier(trained, max_disagreement=0.05)
    yield "fresh", "a cascade", partial(cascade.fit, X[fresh])
    yield "seen", "a cascade", partial(cascade.fit, X[own[::-1]])
    if seed == 0 and y.max() < 10:  # a booster trains slowly on many classes
        booster = HistGradientBoostingClassifier(random_state=seed).fit(X[old], y[old])
        vote = kind([("booster", booster)], cv="prefit")
        yield "fresh", "a booster", on(vote.fit(X[own], y[own]).certify, fresh)
        yield "seen", "a booster", on(vote.fit(X[old[::2]], y[old[::2]]).certify, old[1::2])


def stored_trials(X: np.ndarray, y: np.ndarray, seed: int) -> Iterator[Trial]:
    """Keep the table's own order for seed 0, which may be that of a text, and else shuffle it."""
    order = np.random.default_rng(seed).permutation(len(y)) if seed else np.arange(len(y))
    first, second = np.array_split(order[: 2 * MOST_ROWS], 2)
    vote = MinCqMulticlassClassifier("precomputed", classes=np.unique(y) if X.ndim == 2 else None)

    def on(model: MinCqMulticlassClassifier, rows: np.ndarray) -> Callable[[], object]:
        return partial(model.certify, X[rows], y[rows])

    for n in 50, 200, len(first):
        fitted = clone(vote).fit(X[first[:n]], y[first[:n]])
        for rows in second, second[:200]:
            yield "fresh", "stored votes", on(fitted, rows)
    yield "seen", "stored votes, reversed", on(fitted, first[::-1])
    yield "seen", "stored votes, 100 fresh, 20 times", on(fitted, second[:100].repeat(20))

    table = np.r_[first, second]
    partial_y = np.where(np.arange(len(table)) < 200, y[table], np.nan)
    fitted = clone(vote).fit(X[table], partial_y)
    audited = np.random.default_rng(seed).permutation(table[200:])[:300]
    yield "fresh", "a whole table, 300 of its unlabelled rows", on(fitted, audited)
    yield "seen", "a whole table, its 200 labelled rows", on(fitted, table[:200][::-1])


def answer_trials(X: pd.DataFrame, y: pd.Series, seed: int) -> Iterator[Trial]:
    order = np.random.default_rng(seed).permutation(len(y))
    own, fresh = order[: 50 * 2**seed], order[-500:]
    panel = MinCqAnswerEnsemble().fit(X.iloc[own], y.iloc[own])
    for truth, rows in ("fresh", fresh), ("seen", own[::-1]):
        yield truth, "free text", partial(panel.certify, X.iloc[rows], y.iloc[rows])


def load_stored(folder: Path | None) -> protocol.DataSets:
    """Read the pools of votes, and each long table as a wide one of its 500 busiest workers."""
    sets = {}
    for path in sorted(folder.glob("votes/*.npz")) if folder else []:
        with np.load(path) as file:
            sets[path.stem] = file["votes"], file["y"]
    for path in sorted(folder.glob("long/*.npz")) if folder else []:
        with np.load(path) as file:
            item, voter, vote, y = (file[name] for name in ("item", "voter", "vote", "y"))
        busiest = np.sort(np.argsort(-np.bincount(voter))[:500])
        kept = np.isin(voter, busiest)
        table = np.full((len(y), len(busiest)), -1, dtype=np.int8)
        table[item[kept], np.searchsorted(busiest, voter[kept])] = vote[kept]
        sets[path.stem] = table, y
    return sets


def print_alarms(groups: list[tuple[Callable, protocol.DataSets]]) -> None:
    runs = [
        (truth, case, name, refusal(call))
        for trials, sets in groups
        for name, data in sets.items()
        for seed in protocol.SEEDS
        for truth, case, call in trials(*data, seed)
    ]
    table = pd.DataFrame(runs, columns=["rows", "case", "set", "sign"])
    is_other = table["sign"].str.startswith(OTHER_CAUSE, na=False)
    print_table("Refused for another cause", list(table), table[is_other].to_numpy().tolist())
    table = table[~is_other]
    rows = []
    for (truth, case), part in table.groupby(["rows", "case"]):
        refused = part["sign"].notna()
        wrong = sorted(set(part["set"][refused == (truth == "fresh")]))
        rows.append([truth, case, f"{refused.sum()} of {len(part)}", ", ".join(wrong)])
    print_table("Refusals", ["rows", "case", "refused", "wrong on"], rows)
    honest = table[table["rows"] == "fresh"]
    false_alarms = honest.dropna()[["case", "set", "sign"]].to_numpy().tolist()
    print_table(f"False alarms in {len(honest)} trials", ["case", "set", "sign"], false_alarms)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of rare classes, and of workers with no vote
    folder = protocol.parser(__doc__).parse_args().data
    sets = protocol.load(folder, "multiclass")
    every = sets | {f"{n} (labels)": d for n, d in protocol.load(folder, "multilabel").items()}
    paths = sorted(folder.glob("answers/*.norm.csv.gz")) if folder else []
    texts = {path.name.partition(".")[0]: answers.load(path) for path in paths}
    stored = load_stored(folder)
    print_alarms([(stored_trials, stored), (answer_trials, texts), (tabular_trials, every)])
