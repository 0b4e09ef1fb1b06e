"""Measuring time and memory, and the synthetic votes that are measured on."""

import time
import tracemalloc
from collections.abc import Callable

import numpy as np

Call = Callable[[], object]
Row = list[str]
RACE_HEADER = ["what", "beside", "ours, s", "peer, s", "ratio"]


def seconds(*calls: Call, repeats: int) -> np.ndarray:
    """Each call's median time. The calls take turns, so they meet the same conditions."""
    times = np.empty((repeats, len(calls)))
    for i, j in np.ndindex(times.shape):
        start = time.perf_counter()
        calls[j]()
        times[i, j] = time.perf_counter() - start
    return np.median(times, axis=0)


def row(what: str, peer: str, ours: float, theirs: float) -> Row:
    ratio = (
        f"{theirs / ours:.1f}× faster" if theirs > 2 * ours else f"{ours / theirs:.2f}× the time"
    )
    return [what, peer, f"{ours:.3g}", f"{theirs:.3g}", ratio]


def race(what: str, ours: Call, peer: str, theirs: Call, repeats: int) -> Row:
    return row(what, peer, *seconds(ours, theirs, repeats=repeats))


def peak_bytes(call: Call) -> int:
    """The most that a call allocates beyond its input."""
    tracemalloc.start()
    call()
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return used


def hard_votes(n: int, k: int, q: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Voters of unequal skill, who find the same rows hard."""
    rng = np.random.default_rng(0)
    y, ease = rng.integers(q, size=n), rng.random(n)
    votes = rng.integers(q, size=(n, k))
    for j, skill in enumerate(rng.uniform(0.3, 1.2, k)):
        right = rng.random(n) < skill * ease
        votes[right, j] = y[right]
    return votes, y


def soft_votes(n: int, k: int, q: int = 10) -> tuple[np.ndarray, np.ndarray]:
    codes, y = hard_votes(n, k, q)
    shares = np.exp(np.random.default_rng(1).normal(size=(n, k, q)) + 3 * np.eye(q)[codes])
    return shares / shares.sum(axis=2, keepdims=True), y


def label_votes(n_labels: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    Y = rng.integers(2, size=(10_000, n_labels))
    votes = rng.random((10_000, 10, n_labels), dtype=np.float32) * np.float32(0.7)
    votes += np.float32(0.3) * Y[:, None].astype(np.float32)
    return votes, Y
