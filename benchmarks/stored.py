"""Pools of real votes, shuffled and cut into a half that may be labelled and a half to test."""

from pathlib import Path

import numpy as np

MOST_ROWS = 6000


class Pool:
    """Codes of shape (rows, voters) with −1 for a gap, or shares of (rows, voters, classes)."""

    def __init__(self, votes: np.ndarray, y: np.ndarray) -> None:
        self.is_hard = votes.ndim == 2
        self.n_classes = int(max(votes.max(), y.max())) + 1 if self.is_hard else votes.shape[2]
        rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
        self.votes = votes[rows].astype(int if self.is_hard else float)
        self.y = y[rows].astype(int)
        self.first, self.test = np.array_split(np.arange(len(rows)), 2)

    def draw_labelled(self, size: int | None, seed: int) -> np.ndarray:
        """Draw rows of the first half; all of them if the size is None."""
        return np.random.default_rng(seed).permutation(self.first)[:size]

    def partial_y(self, labelled: np.ndarray) -> np.ndarray:
        """Return y with NaN on all but these rows."""
        y = np.full(len(self.y), np.nan)
        y[labelled] = self.y[labelled]
        return y

    def table(self) -> np.ndarray:
        """Return the votes as our estimators take them, with NaN for a gap."""
        return np.where(self.votes < 0, np.nan, self.votes) if self.is_hard else self.shares()

    def shares(self) -> np.ndarray:
        """Return the votes with shape (rows, voters, classes), and zeros for a gap."""
        if self.is_hard:
            return (self.votes[..., None] == np.arange(self.n_classes)).astype(float)
        return self.votes / self.votes.sum(axis=2, keepdims=True)

    def mean_shares(self) -> np.ndarray:
        """Compute each class's share of each row's votes; equal shares where there is no vote."""
        totals = self.shares().sum(axis=1)
        totals[~totals.any(axis=1)] = 1
        return totals / totals.sum(axis=1, keepdims=True)


def load_pools(folder: Path | None) -> dict[str, Pool]:
    pools = {}
    for path in sorted(folder.glob("votes/*.npz")) if folder else []:
        with np.load(path) as file:
            pools[path.stem] = Pool(file["votes"], file["y"])
    if not pools:
        raise SystemExit("This benchmark needs --data DIR, with votes/*.npz; see docs/data.md.")
    return pools
