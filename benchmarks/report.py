"""Markdown tables, and summaries of ratios."""

from collections.abc import Iterable, Sequence

import numpy as np


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def geometric_mean(ratios: np.ndarray) -> tuple[float, float]:
    """The geometric mean over data sets, and its standard error."""
    logs = np.log(ratios)
    mean = float(np.exp(logs.mean()))
    return mean, mean * float(logs.std(ddof=1) / len(logs) ** 0.5) if len(logs) > 1 else np.nan


def summary(ratios: np.ndarray) -> str:
    mean, error = geometric_mean(ratios)
    return f"{mean:.3f}" if np.isnan(error) else f"{mean:.3f} ± {error:.3f}"


def record(ratios: np.ndarray) -> str:
    """Wins, ties and losses, where a lower ratio is better."""
    tied = np.isclose(ratios, 1)
    return f"{((ratios < 1) & ~tied).sum()}–{tied.sum()}–{((ratios > 1) & ~tied).sum()}"
