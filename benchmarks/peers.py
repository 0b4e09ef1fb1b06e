"""AutoGluon's greedy ensemble selection, on votes of shape (rows, voters, classes)."""

import numpy as np

try:
    from autogluon.core.metrics import accuracy
    from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
except ImportError as error:
    raise SystemExit('This benchmark needs AutoGluon: pip install ".[benchmark]"') from error


def by_voter(votes: np.ndarray) -> list[np.ndarray]:
    """AutoGluon's layout: one array per voter, and for two classes the second's probability."""
    return list(
        np.ascontiguousarray((votes[..., 1] if votes.shape[2] == 2 else votes).swapaxes(0, 1))
    )


def autogluon_weights(predictions: list[np.ndarray], y: np.ndarray) -> np.ndarray:
    kind = "binary" if predictions[0].ndim == 1 else "multiclass"
    selection = EnsembleSelection(ensemble_size=40, problem_type=kind, metric=accuracy)
    return np.asarray(selection.fit(predictions=predictions, labels=y).weights_)
