"""One small pool of stored votes, in the forms that the tests of reading input start from."""

import numpy as np
import oracles
import pandas as pd
from voters import Lookup

from mincq_multiclass import MinCqMulticlassClassifier, MinCqMultiLabelClassifier

SKILL = [0.8, 0.7, 0.6]
PETS = np.array(["cat", "dog", "eel"])
ROWS = np.arange(200)[:, None]  # the X of live voters that look their votes up

# Three classes: each voter's probabilities, its likeliest class, and the truth.
SHARES, CODES = oracles.random_votes(0, 200, 3, soft=True, skill=SKILL)
VOTES = SHARES.argmax(axis=2)
ANSWERS = pd.DataFrame(PETS[VOTES], columns=list("abc"))
TRUTH = PETS[CODES]
# Two classes.
PAIRS, BITS = oracles.random_votes(0, 200, 3, 2, soft=True, skill=SKILL)
# Three labels.
TAGS, Y = oracles.random_label_votes(0, 200, 3, flips=[0.05, 0.1, 0.2])


def stored(**options):
    return MinCqMulticlassClassifier("precomputed", **options)


def tagger(**options):
    return MinCqMultiLabelClassifier("precomputed", **options)


def live(*models, **options):
    voters = [(f"v{j}", model) for j, model in enumerate(models)]
    return MinCqMulticlassClassifier(voters, cv="prefit", **options)


def frames(columns, shares=SHARES):
    """Make each voter's table, with its columns in an order of its own."""
    tables = [pd.DataFrame(shares[:, j], columns=columns) for j in range(3)]
    return {f"v{j}": t.iloc[:, np.roll(range(t.shape[1]), j)] for j, t in enumerate(tables)}


def reversed_columns(X):
    return {name: table.iloc[:, ::-1] for name, table in X.items()}


class Framed(Lookup):
    """A fitted voter whose probabilities are a frame."""

    def __init__(self, table, classes, columns):
        super().__init__(table, classes)
        self.columns = columns

    def predict_proba(self, X):
        return pd.DataFrame(super().predict_proba(X), columns=self.columns)
