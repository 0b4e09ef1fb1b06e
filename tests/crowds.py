"""Simulated crowds, as a wide array with NaN for a gap and as a long frame."""

import numpy as np
import pandas as pd

from mincq_multiclass import LongTable

PETS = np.array(["cat", "dog", "eel"])


def crowd(seed=0, n_rows=400, n_voters=40, n_votes=3, n_classes=3):
    """Give votes, the truth, and each worker's chance of knowing it. Otherwise it guesses."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    skill = rng.uniform(0.1, 0.95, n_voters)
    guesses = rng.integers(n_classes, size=(n_rows, n_voters))
    votes = np.where(rng.random((n_rows, n_voters)) < skill, y[:, None], guesses).astype(float)
    votes[rng.random(votes.shape).argsort(axis=1) >= n_votes] = np.nan
    return votes, y, skill


def tag_crowd(seed=0, n_rows=300, n_voters=40, n_labels=4):
    rng = np.random.default_rng(seed)
    Y = (rng.random((n_rows, n_labels)) < 0.3).astype(int)
    flips = rng.random((n_rows, n_voters, n_labels)) < rng.uniform(0.02, 0.2, (n_voters, 1))
    votes = (Y[:, None] ^ flips).astype(float)
    votes[rng.random((n_rows, n_voters)).argsort(axis=1) >= 3] = np.nan
    return votes, Y


def item_ids(n_rows):
    return np.array([f"item{row:05}" for row in range(n_rows)], dtype=object)


def long_frame(votes):
    """List the votes of a `crowd`, as pets, in a random order."""
    rows, voters = np.nonzero(~np.isnan(votes))
    frame = pd.DataFrame(
        {
            "task": item_ids(len(votes))[rows],
            "worker": [f"w{voter:04}" for voter in voters],
            "label": PETS[votes[rows, voters].astype(int)],
        }
    )
    return frame.sample(frac=1, random_state=0)


def long_table(frame, vote="label"):
    return LongTable(frame, item="task", voter="worker", vote=vote)


def pivot(frame):
    return frame.pivot(index="task", columns="worker", values="label")


def first_labels(y, n_labelled):
    """Make all but the first labels missing."""
    partial = y.astype(float)
    partial[n_labelled:] = np.nan
    return partial


def majority_error(votes, y):
    """Compute the error of the commonest answer, with ties split evenly."""
    counts = (votes[..., None] == np.unique(y)).sum(axis=1)
    is_top = counts == counts.max(axis=1, keepdims=True)
    return 1 - np.mean(is_top[np.arange(len(y)), y] / is_top.sum(axis=1))
