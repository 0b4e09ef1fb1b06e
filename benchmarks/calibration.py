"""Calibration of a very sure network, and with voters that are down."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import protocol
from measure import Row
from peers import log_loss
from report import print_table, summary
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from stored import Pool, load_pools

from mincq_multiclass import MinCqMulticlassClassifier

CALIBRATIONS = "temperature", "classwise"
OFFSET = 0.03
OUTAGE_DRAWS = 5


def textbook_scaling(seen: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Divide the logits by the one temperature that has the least log loss."""
    seen, test = (np.log(np.maximum(p.astype(float), 1e-300)) for p in (seen, test))
    rows = np.arange(len(y))
    best = minimize_scalar(lambda t: -log_softmax(t * seen, 1)[rows, y].mean(), bounds=(0.01, 10))
    return softmax(best.x * test, axis=1)


def sure_network(shares: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    """The first network alone: learn on the first half of the rows, and test on the rest."""
    seen, test = np.split(shares[:, :1], 2)
    y, y_test = np.split(np.unique(y, return_inverse=True)[1], 2)
    found = {
        "as it is": test[:, 0],
        "textbook scaling": textbook_scaling(seen[:, 0], y, test[:, 0]),
    }
    for name in CALIBRATIONS:
        vote = MinCqMulticlassClassifier("precomputed", calibration=name).fit(seen, y)
        found[name] = vote.predict_proba(test)
    for name, probabilities in found.items():
        yield [name, f"{log_loss(probabilities, y_test):.4f}"]


def outage_figures(pool: Pool) -> dict[str, float]:
    """Divide the log loss with some voters down by that of a vote refitted on the others."""
    table, y, y_test = pool.table(), pool.y[pool.first], pool.y[pool.test]
    seen, test = table[pool.first], table[pool.test]
    model = MinCqMulticlassClassifier(
        "precomputed", calibration="classwise", classes=range(pool.n_classes)
    )
    vote = clone(model).fit(seen, y)

    def losses(voters: np.ndarray) -> list[float]:
        with_gaps = np.full(test.shape, np.nan)
        with_gaps[:, voters] = test[:, voters]
        refitted = clone(model).fit(seen[:, voters], y).predict_proba(test[:, voters])
        return [log_loss(p, y_test) + OFFSET for p in (vote.predict_proba(with_gaps), refitted)]

    ranking = vote.voter_results_["risk"].argsort()
    orders = [np.random.default_rng(draw).permutation(len(ranking)) for draw in range(OUTAGE_DRAWS)]
    remaining = {
        "the best is down": [np.sort(ranking[1:])],
        "half are down": [np.sort(order[: len(order) // 2]) for order in orders],
        "the best is left": [ranking[:1]],
        "any one is left": [order[:1] for order in orders],
    }
    found = {}
    for title, draws in remaining.items():
        down, refit = np.mean([losses(voters) for voters in draws], axis=0)
        found[title] = down / refit
    return found


def outages(pools: dict[str, Pool]) -> Iterator[Row]:
    """Only a voter that nearly always votes can be down, so take the pools of such voters."""
    complete = [pool for pool in pools.values() if (pool.votes < 0).mean(axis=0).max() < 0.01]
    for title, ratios in pd.DataFrame(map(outage_figures, complete)).items():
        yield [title, f"{summary(ratios)} on {len(ratios)} pools", f"{ratios.max():.2f}"]


if __name__ == "__main__":
    folder = protocol.parser(__doc__).parse_args().data
    pools = load_pools(folder)
    if sure := protocol.load_votes(folder).get("cifar10_sure"):
        print_table("A very sure network", ["", "log loss"], sure_network(*sure))
    print_table("Outages: log loss ÷ a refit's", ["outage", "ratio", "at worst"], outages(pools))
