"""What a budget of voters costs in error."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import peers
import protocol
import votes
from accuracy import OFFSETS, ours
from blends import halves
from measure import Row
from report import print_ratios, print_table

from mincq_multiclass import MinCqMulticlassClassifier, learn_weights

BUDGETS = 1, 2, 3, 5, 8, 12, 20, 28


def three_of_eight(data: votes.Split) -> dict[tuple[str, str], float]:
    def bound(voters: tuple[int, ...]) -> float:
        return learn_weights(data.votes[:, voters], data.y, alpha=0).objective

    vote = MinCqMulticlassClassifier("precomputed", max_voters=3)
    vote.fit(votes.named(data.votes), data.y)
    chosen = tuple(int(name[1:]) for name in vote.named_weights_)
    best = min(map(bound, itertools.combinations(range(8), 3)))
    combiners = {
        "stacking, all 8": peers.stacking(data),
        "ω, all 8": ours(data),
        "ω, 3": vote.predict_proba(votes.named(data.test)),
        "classwise, all 8": ours(data, calibration="classwise"),
        "classwise, 3": ours(data, calibration="classwise", max_voters=3),
    }
    errors = {("error", name): peers.error(p, data.y_test) for name, p in combiners.items()}
    return errors | {("choice", "best"): bound(chosen) <= best + 1e-12}


def curve(data: votes.Split, path: Path | None) -> Iterator[Row]:
    order = np.argsort([peers.error(p, data.y) for p in data.votes.swapaxes(0, 1)])
    tops = [
        data._replace(votes=data.votes[:, order[:m]], test=data.test[:, order[:m]]) for m in BUDGETS
    ]
    lines = {
        "the most accurate, equal weights": [top.test.mean(axis=1) for top in tops],
        "the most accurate, stacking": list(map(peers.stacking, tops)),
        "max_voters": [ours(data, max_voters=m) for m in BUDGETS],
        "max_voters, classwise": [
            ours(data, max_voters=m, calibration="classwise") for m in BUDGETS
        ],
    }
    figure, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for name, line in lines.items():
        errors = [100 * peers.error(p, data.y_test) for p in line]
        ax.plot(BUDGETS, errors, "o-", label=name)
        yield [name, *(f"{error:.1f}" for error in errors)]
    ax.set(xlabel="Language models called", ylabel="Test error, %", xticks=BUDGETS)
    ax.legend()
    if path:
        figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where to save a picture")
    arguments = parser.parse_args()
    sets = protocol.load(arguments.data, "multiclass")
    table = votes.mean_figures(three_of_eight, sets, arguments.cache)
    print_ratios(
        "Error + 0.01 with 3 of 8 voters", table["error"] + OFFSETS["error"], "classwise, 3"
    )
    print(f"\nThe best of 56 subsets was chosen in {table['choice', 'best'].mean():.1%} of runs.")
    if answers := protocol.load_votes(arguments.data).get("mmlu_pro"):
        rows = curve(halves(*answers), arguments.plot)
        print_table("mmlu_pro: error by number of voters, %", ["", *map(str, BUDGETS)], rows)
