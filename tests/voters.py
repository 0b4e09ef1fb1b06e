"""Pools of real voters, and small voters whose behaviour a test controls."""

import os
import time
import uuid
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier


def pool():
    return [
        ("lr", LogisticRegression(max_iter=1000)),
        ("nb", GaussianNB()),
        ("tree", DecisionTreeClassifier(max_depth=4, random_state=0)),
    ]


def fitted(voters, X, y):
    return [(name, model.fit(X, y)) for name, model in voters]


def frozen(voters, X, y):
    return [(name, FrozenEstimator(model)) for name, model in fitted(voters, X, y)]


class Lookup:
    """A fitted voter from outside scikit-learn. X holds row numbers in its table of votes."""

    def __init__(self, table, classes, multilabel=False):
        self.table, self.classes_, self.multilabel = table, np.asarray(classes), multilabel

    def predict(self, X):
        votes = self.table[np.asarray(X)[:, 0]]
        if self.multilabel:
            return (votes > 0.5).astype(int)
        return self.classes_[votes if votes.ndim == 1 else votes.argmax(axis=1)]

    def predict_proba(self, X):
        votes = self.table[np.asarray(X)[:, 0]]
        return np.eye(len(self.classes_))[votes] if votes.ndim == 1 else votes


def lookups(votes, n_outputs, multilabel=False):
    """A pool for cv="prefit" that casts the votes given, and the X that goes with it."""
    columns = np.swapaxes(votes, 0, 1)
    voters = [(f"v{j}", Lookup(c, np.arange(n_outputs), multilabel)) for j, c in enumerate(columns)]
    return voters, np.arange(len(votes))[:, None]


class Logged(ClassifierMixin, BaseEstimator):
    """Naive Bayes that leaves a file in `folder` for each call, from whichever process."""

    def __init__(self, folder, var_smoothing=1e-9):
        self.folder = folder
        self.var_smoothing = var_smoothing

    def _log(self, call):
        log_call(self.folder, call)
        # While this file exists the call stays open, so a test can act in the middle of it.
        deadline = time.monotonic() + 60
        while (Path(self.folder) / f"hold.{call}").exists() and time.monotonic() < deadline:
            time.sleep(0.02)

    def fit(self, X, y, sample_weight=None):
        self._log("fit")
        self.model_ = GaussianNB(var_smoothing=self.var_smoothing).fit(X, y, sample_weight)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X):
        self._log("vote")
        return self.model_.predict_proba(X)


class Probed(Logged):
    """Logs apart the single row on which `fit` looks at the names of a fitted voter's columns."""

    def predict_proba(self, X):
        self._log("probe" if len(X) == 1 else "vote")
        return self.model_.predict_proba(X)


def log_call(folder, call):
    """Leave a file that names the call and this process."""
    (Path(folder) / f"{call}-{os.getpid()}-{uuid.uuid4().hex}").touch()


def callers(folder, call):
    """The process id behind each logged call."""
    return [int(path.name.split("-")[1]) for path in Path(folder).glob(f"{call}-*")]


class Centroids(ClassifierMixin, BaseEstimator):
    """Takes only the codes 0..K−1. Saved pickles hold it, so it must not change."""

    def __init__(self, sharpness=1.0):
        self.sharpness = sharpness

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        if y.ndim != 1 or self.classes_[0] != 0:
            raise ValueError("y must be a vector of codes.")
        self.means_ = np.array([X[y == c].mean(axis=0) for c in self.classes_])
        return self

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X):
        return softmax(-self.sharpness * ((X[:, None] - self.means_) ** 2).sum(axis=2), axis=1)


class Counted(np.ndarray):
    """An X that leaves a file in `folder` whenever a process unpickles the whole of it."""

    def __reduce_ex__(self, protocol):
        return arrive, (np.asarray(self), getattr(self, "folder", None))


def arrive(X, folder):
    if folder:
        log_call(folder, "arrival")
    X = X.view(Counted)
    X.folder = folder
    return X
