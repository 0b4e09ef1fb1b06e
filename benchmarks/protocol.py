"""The data sets and pools that the benchmarks share."""

import argparse
import itertools
import string
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

SEEDS = (0, 1, 2)
DataSets = dict[str, tuple[np.ndarray, np.ndarray]]

# Voters that stop early, or meet rare classes and constant features, are part of the protocol.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
warnings.filterwarnings("ignore", "The least populated class")
warnings.filterwarnings("ignore", "The fitted voters .* make no error")


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir()) / "mincq_multiclass_votes",
        metavar="DIR",
        help="where the pools' votes are kept between runs",
    )
    result.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="a folder with multiclass/*.npz and multilabel/*.npz, each holding X and y,"
        " and votes/*.npz, each holding votes, y and names;"
        " the default is data that ships with scikit-learn",
    )
    return result


def load(folder: Path | None, kind: str) -> DataSets:
    """The sets of one kind, "multiclass" or "multilabel". Classes come back as codes."""
    if folder is None:
        return _shipped(kind)
    if not any(folder.glob("multi*/*.npz")):
        raise SystemExit(f"{folder} has no multiclass/*.npz and no multilabel/*.npz.")
    sets = {}
    for path in sorted((folder / kind).glob("*.npz")):
        with np.load(path) as file:
            X, y = file["X"], file["y"]
        sets[path.stem] = X, np.unique(y, return_inverse=True)[1] if y.ndim == 1 else y
    return sets


def large(sets: DataSets, n_rows: int) -> DataSets:
    """The sets with this many rows. If there is none, the largest stands in."""
    least = min(n_rows, max(len(y) for _, y in sets.values()))
    return {name: (X, y) for name, (X, y) in sets.items() if len(y) >= least}


def load_votes(folder: Path | None) -> DataSets:
    """Real models' predictions: a frame of letters with None for no answer, or shares."""
    sets = {}
    for path in sorted(folder.glob("votes/*.npz")) if folder else []:
        with np.load(path) as file:
            votes, y, names = file["votes"], file["y"], file["names"]
        n_classes = votes.shape[2] if votes.ndim == 3 else max(votes.max(), y.max()) + 1
        letters = np.array([*_letters(int(n_classes)), None])
        X = pd.DataFrame(letters[votes], columns=names) if votes.ndim == 2 else votes
        sets[path.stem] = X, letters[y].astype(str)
    return sets


def _letters(n_classes: int) -> list[str]:
    """A, B, C and so on; or AA, AB, AC if those are too few. They sort as the codes do."""
    width = next(w for w in itertools.count(1) if len(string.ascii_uppercase) ** w >= n_classes)
    return ["".join(name) for name in itertools.product(string.ascii_uppercase, repeat=width)]


def _shipped(kind: str) -> DataSets:
    if kind == "multiclass":
        names = "breast_cancer", "digits", "iris", "wine"
        return {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}
    X, digit = datasets.load_digits(return_X_y=True)
    traits = np.column_stack([digit % 2 == 0, digit >= 5, np.isin(digit, [2, 3, 5, 7])])
    return {
        "digit_traits": (X, traits.astype(int)),
        "synthetic": datasets.make_multilabel_classification(1000, n_classes=8, random_state=0),
    }


def _mlp(seed: int) -> MLPClassifier:
    return MLPClassifier((64,), max_iter=60, learning_rate_init=0.01, random_state=seed)


def multiclass_pool(seed: int) -> list[tuple[str, object]]:
    boosting = HistGradientBoostingClassifier(
        max_iter=30, learning_rate=0.2, max_leaf_nodes=15, l2_regularization=1, random_state=seed
    )
    return [
        ("logistic", make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))),
        ("bayes", GaussianNB()),
        ("knn", make_pipeline(StandardScaler(), KNeighborsClassifier(5))),
        ("tree", DecisionTreeClassifier(random_state=seed)),
        ("forest", RandomForestClassifier(60, random_state=seed)),
        ("extra", ExtraTreesClassifier(60, random_state=seed)),
        ("boosting", boosting),
        ("mlp", make_pipeline(StandardScaler(), _mlp(seed))),
    ]


def multilabel_pool(seed: int) -> list[tuple[str, object]]:
    logistic = OneVsRestClassifier(LogisticRegression(max_iter=300))
    return [
        ("logistic", make_pipeline(MaxAbsScaler(), logistic)),
        ("bayes", OneVsRestClassifier(GaussianNB())),
        ("knn", make_pipeline(MaxAbsScaler(), KNeighborsClassifier(10))),
        ("tree", DecisionTreeClassifier(random_state=seed)),
        ("forest", RandomForestClassifier(40, random_state=seed)),
        ("mlp", make_pipeline(MaxAbsScaler(), _mlp(seed))),
    ]
