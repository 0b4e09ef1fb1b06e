"""From a frame with a row for each vote to an answer for each item: time, error and memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import protocol
from crowdkit.aggregation import DawidSkene
from measure import Row, peak_bytes, seconds
from report import print_table

from mincq_multiclass import LongTable, MinCqMulticlassClassifier

N_GOLD = 300
VOTES_PER_ITEM = 5


def ours(frame: pd.DataFrame, gold: dict[int, int] | None = None) -> pd.Series:
    table = LongTable(frame, item="task", voter="worker", vote="label")
    vote = MinCqMulticlassClassifier("precomputed").fit(table, gold)
    return pd.Series(vote.predict(table), table.item_ids)


def dawid_skene(frame: pd.DataFrame) -> pd.Series:
    return DawidSkene().fit_predict(frame)


def percent_wrong(answers: pd.Series, y: np.ndarray) -> str:
    return f"{100 * np.mean(answers.to_numpy() != y[answers.index]):.2f}"


def real_crowds(folder: Path | None, repeats: int) -> Iterator[Row]:
    for path in sorted(folder.glob("long/*.npz")) if folder else []:
        with np.load(path) as file:
            columns = {"task": file["item"], "worker": file["voter"], "label": file["vote"]}
            frame, y = pd.DataFrame(columns), file["y"]
        calls = partial(ours, frame), partial(dawid_skene, frame)
        errors = [percent_wrong(call(), y) for call in calls]
        own, theirs = seconds(*calls, repeats=repeats)
        times = f"{own:.2f}", f"{theirs:.2f}", f"{own / theirs:.2f}"
        yield [path.stem, f"{len(frame):,}", *times, *errors]


def simulated_crowd(n_votes: int, n_workers: int) -> tuple[pd.DataFrame, dict[int, int]]:
    """Simulate workers of unequal skill on four classes. Return their votes and the gold."""
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=n_votes // VOTES_PER_ITEM)
    tasks = np.arange(len(y)).repeat(VOTES_PER_ITEM)
    workers = rng.integers(n_workers, size=n_votes)
    knows = rng.random(n_votes) < rng.uniform(0.2, 0.9, n_workers)[workers]
    labels = np.where(knows, y[tasks], rng.integers(4, size=n_votes))
    frame = pd.DataFrame({"task": tasks, "worker": workers, "label": labels})
    return frame, dict(enumerate(y[:N_GOLD]))


def ten_times(repeats: int) -> Iterator[Row]:
    sizes = (100_000, 1000), (1_000_000, 10_000)
    calls = [partial(ours, *simulated_crowd(*size)) for size in sizes]
    times = seconds(*calls, repeats=repeats)
    peaks = [peak_bytes(call) for call in calls]
    for (n_votes, n_workers), took, peak in zip(sizes, times, peaks, strict=True):
        yield [f"{n_votes:,}", f"{n_workers:,}", f"{took:.2f}", f"{peak / 1e6:.0f}"]
    yield ["ratio", "", f"{times[1] / times[0]:.1f}", f"{peaks[1] / peaks[0]:.1f}"]


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="how often each call is timed")
    arguments = parser.parse_args()
    header = ["crowd", "votes", "ours, s", "DawidSkene, s", "ratio", "our error, %", "its error, %"]
    print_table("With no labels", header, real_crowds(arguments.data, arguments.repeats))
    header = ["votes", "workers", "s", "peak, MB"]
    print_table(f"A simulated crowd, with {N_GOLD} labels", header, ten_times(arguments.repeats))
