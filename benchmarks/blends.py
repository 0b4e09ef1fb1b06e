"""Real models' stored predictions: learn on the first half of the rows, and test on the rest."""

import numpy as np
import pandas as pd
import protocol
import votes
from accuracy import figures
from report import print_table
from sklearn.model_selection import GridSearchCV

from mincq_multiclass import MinCqMulticlassClassifier


def halves(X: pd.DataFrame | np.ndarray, y: np.ndarray) -> votes.Split:
    """The votes as shares, for the peers. No answer is an equal share for every class."""
    vote = MinCqMulticlassClassifier("precomputed", voting="soft", alpha=np.inf).fit(X, y)
    shares, codes = vote.transform(X).reshape(len(y), X.shape[1], -1), vote.le_.transform(y)
    half = len(y) // 2
    return votes.Split(shares[:half], codes[:half], shares[half:], codes[half:])


def as_given(X: pd.DataFrame | np.ndarray, y: np.ndarray) -> list[str]:
    """The same from the frame of letters itself, with a search over ω and a certificate."""
    half, vote = len(y) // 2, MinCqMulticlassClassifier("precomputed")
    search = GridSearchCV(vote, {"omega": [2, 3, 5, 10]}, error_score="raise")
    errors = [1 - m.fit(X[:half], y[:half]).score(X[half:], y[half:]) for m in (vote, search)]
    method = "gaussian" if X.shape[1] > 20 else "cover"
    bound = vote.certify(X[:half], y[:half], method=method).risk_bound
    return [f"{value:.4f}" for value in (*errors, bound)]


if __name__ == "__main__":
    sets = protocol.load_votes(protocol.parser(__doc__).parse_args().data)
    if not sets:
        raise SystemExit("This benchmark needs --data DIR, with votes/*.npz in it.")
    table = pd.DataFrame({name: figures(halves(*data)) for name, data in sets.items()})
    for title in "error", "log loss":
        rows = [[name, *map("{:.4f}".format, row)] for name, row in table.loc[title].iterrows()]
        print_table(title.capitalize(), ["", *sets], rows)
    header = ["set", "error", "with a search over ω", "certificate from the first half"]
    print_table("As given", header, ([name, *as_given(*data)] for name, data in sets.items()))
