"""Markdown tables, and summaries of ratios."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd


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


def print_means(title: str, table: pd.DataFrame, best: str | None = None) -> None:
    """A figure by set and combiner. With `best`, higher is better, and its record follows."""
    rows = [[name, *(f"{value:.4f}" for value in row)] for name, row in table.iterrows()]
    rows.append(["**mean**", *(f"{value:.3f}" for value in table.mean())])
    if best:
        records = (record(np.exp(table[name] - table[best])) for name in table)
        rows.append([f"**{best}: wins–ties–losses**", *records])
    print_table(title, ["set", *table], rows)


def print_ratios(title: str, table: pd.DataFrame, ours: str) -> None:
    """Each combiner's loss ÷ the first one's, and ours ÷ each."""
    header = ["", f"÷ {table.columns[0]}", f"{ours} ÷ it", "wins–ties–losses"]
    rows = [
        [name, summary(loss / table.iloc[:, 0]), summary(gain := table[ours] / loss), record(gain)]
        for name, loss in table.items()
    ]
    print_table(title, header, rows)
