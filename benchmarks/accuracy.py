"""Multiclass error, log loss and balanced accuracy, beside other ways to combine the same votes."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import peers
import protocol
import votes
from peers import balanced_error, error, log_loss
from report import geometric_mean, print_means, print_ratios

from mincq_multiclass import MinCqMulticlassClassifier

BASELINE = "equal weights"
# Added before any ratio is taken, or a few near-perfect sets would decide the mean.
OFFSETS = {"error": 0.01, "log loss": 0.03}
OURS = {
    "ω (default)": {},
    "strength": {"margin": "strength"},
    "ω + temperature": {"calibration": "temperature"},
    "ω + classwise": {"calibration": "classwise"},
}


def ours(data: votes.Split, **options: object) -> np.ndarray:
    vote = MinCqMulticlassClassifier("precomputed", **options)
    return vote.fit(votes.named(data.votes), data.y).predict_proba(votes.named(data.test))


def figures(data: votes.Split) -> dict[tuple[str, str], float]:
    """By figure and combiner. Each peer optimises the figure that it is judged on."""
    losses = {"error": error, "log loss": log_loss}
    tuned = peers.tuned_stacking(data, list(losses.values()))
    stacked, own = peers.stacking(data), {name: ours(data, **o) for name, o in OURS.items()}
    found = {}
    for i, (figure, loss) in enumerate(losses.items()):
        combiners = {
            BASELINE: data.test.mean(axis=1),
            "best voter": peers.best_voter(data, loss),
            "stacking": stacked,
            "stacking, C tuned": tuned[i],
            "AutoGluon": peers.autogluon(data, ["accuracy", "log_loss"][i]),
        }
        found |= {(figure, name): loss(p, data.y_test) for name, p in (combiners | own).items()}
    return found


def hard_figures(data: votes.Split) -> dict[tuple[str, str], float]:
    hard = data._replace(votes=data.votes.argmax(axis=2), test=data.test.argmax(axis=2))
    combiners = {
        "equal weights, hard": ours(hard, alpha=np.inf),
        "ω, hard": ours(hard, calibration=None),
        "ω + classwise, hard": ours(hard, calibration="classwise"),
    }
    return {("error", name): error(p, data.y_test) for name, p in combiners.items()}


def balanced_figures(data: votes.Split) -> dict[tuple[str, str], float]:
    balanced = {"class_weight": "balanced"}
    combiners = {
        BASELINE: data.test.mean(axis=1),
        "stacking": peers.stacking(data),
        "balanced stacking": peers.stacking(data, **balanced),
        "the same, C tuned": peers.tuned_stacking(data, [balanced_error], **balanced)[0],
        "AutoGluon": peers.autogluon(data, "balanced_accuracy"),
        "ω (default)": ours(data),
        "ω, balanced": ours(data, **balanced),
        "ω + classwise, balanced": ours(data, calibration="classwise", **balanced),
    }
    return {("balanced", n): 1 - balanced_error(p, data.y_test) for n, p in combiners.items()}


def all_figures(data: votes.Split) -> dict[tuple[str, str], float]:
    counts = np.bincount(np.r_[data.y, data.y_test])
    found = figures(data) | hard_figures(data)
    return found | (balanced_figures(data) if counts.max() > 3 * counts.min() else {})


def plot(table: pd.DataFrame, path: Path) -> None:
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained", sharey=True)
    names = list(table["log loss"])
    for ax, (title, offset) in zip(axes, OFFSETS.items(), strict=True):
        for place, name in enumerate(names):
            ratios = (table[title][name] + offset) / (table[title][BASELINE] + offset)
            color = "C0" if name in OURS else "0.35"
            ax.plot(ratios, np.full(len(ratios), place), "|", color=color, alpha=0.45)
            mean, spread = geometric_mean(ratios)
            ax.errorbar(mean, place, xerr=spread, fmt="o", color=color)
        ax.axvline(1, color="0.7", linewidth=0.8, zorder=0)
        ax.set_yticks(range(len(names)), names)
        ax.set(title=title.capitalize(), xlabel=f"÷ {BASELINE} (lower is better)")
    axes[0].invert_yaxis()
    figure.supxlabel("Ticks: data sets. Dots: geometric mean ± standard error.", fontsize="small")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where to save a picture")
    arguments = parser.parse_args()
    sets = protocol.load(arguments.data, "multiclass")
    table = votes.mean_figures(all_figures, sets, arguments.cache)
    for title, offset in OFFSETS.items():
        print_means(title.capitalize(), table[title])
        print_ratios(f"{title.capitalize()} + {offset}", table[title] + offset, "ω + classwise")
    if "balanced" in table:
        print_means("Balanced accuracy", table["balanced"].dropna(), best="ω + classwise, balanced")
    if arguments.plot:
        plot(table, arguments.plot)
