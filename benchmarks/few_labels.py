"""`max_risk` with few labels, beside MAPIE, on real models' votes.

A classwise vote is learned on a third of each pool's rows, at most 1,000. The other rows stand for
the population: labelled samples are drawn from them with replacement, and each threshold is judged
on them all. The targets are a third and two thirds of the vote's error.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import protocol
from mapie.risk_control import BinaryClassificationController
from report import print_table

from mincq_multiclass import MinCqMulticlassClassifier
from mincq_multiclass._certify.holdout import with_abstention

SIZES = 100, 300, 1000, 3000
DELTA = 0.05
N_DRAWS = 20


class Rows(NamedTuple):
    confidence: np.ndarray
    wrong: np.ndarray

    def sample(self, n: int, rng: np.random.Generator) -> "Rows":
        drawn = rng.integers(len(self.wrong), size=n)
        return Rows(self.confidence[drawn], self.wrong[drawn])


def population(X: pd.DataFrame | np.ndarray, y: np.ndarray) -> Rows:
    n = min(len(y) // 3, 1000)
    vote = MinCqMulticlassClassifier("precomputed", calibration="classwise", classes=np.unique(y))
    vote.fit(X[:n], y[:n])
    return Rows(vote.predict_confidence(X[n:]), vote.predict(X[n:]) != y[n:])


def ours(rows: Rows, target: float) -> float:
    """What `certify` does once it has the votes."""
    return with_abstention(rows.wrong, rows.confidence, target, DELTA).threshold


def mapie(rows: Rows, target: float) -> float:
    """The precision of "this prediction is right" is one less the error rate where accepted."""
    controller = BinaryClassificationController(
        lambda X: np.c_[1 - X[:, 0], X[:, 0]], "precision", 1 - target, confidence_level=1 - DELTA
    )
    controller.calibrate(rows.confidence[:, None], (~rows.wrong).astype(int))
    found = controller.best_predict_param
    return np.inf if found is None else np.nextafter(found, -np.inf)  # it accepts a tie


RULES = {"ours": ours, "MAPIE": mapie}


def trials(name: str, rows: Rows) -> Iterator[dict[str, object]]:
    rng = np.random.default_rng(0)
    for target in rows.wrong.mean() * np.array([1 / 3, 2 / 3]):
        for n in np.repeat(SIZES, N_DRAWS):
            sample = rows.sample(n, rng)
            trial = {"set": name, "labels": n}
            for rule, find_threshold in RULES.items():
                accepted = rows.confidence > find_threshold(sample, target)
                trial[rule] = accepted.mean()
                trial[f"{rule}: broken"] = rows.wrong[accepted].sum() > target * accepted.sum()
            yield trial


def print_shares(title: str, means: pd.DataFrame) -> None:
    rows = ([index, *(f"{100 * share:.1f}" for share in row)] for index, row in means.iterrows())
    print_table(title, [means.index.name, *means], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # every rule warns where it certifies nothing
    sets = protocol.load_votes(protocol.parser(__doc__).parse_args().data)
    if not sets:
        raise SystemExit("This benchmark needs --data DIR, with votes/*.npz in it.")
    table = pd.DataFrame(t for name, data in sets.items() for t in trials(name, population(*data)))
    by_size = table.groupby("labels")
    print_shares("Rows accepted, %", by_size[list(RULES)].mean())
    print_shares("Rows accepted, over all sizes, %", table.groupby("set")[list(RULES)].mean())
    print_shares("Promises broken, %", by_size[[f"{rule}: broken" for rule in RULES]].mean())
