"""Real models' stored probabilities: learn on the first half of the rows, and test on the rest."""

import numpy as np
import pandas as pd
import protocol
import votes
from accuracy import figures
from report import print_table

from mincq_multiclass import MinCqMulticlassClassifier


def halves(X: pd.DataFrame | np.ndarray, y: np.ndarray) -> votes.Split:
    """The votes as shares, for the peers. No answer is an equal share for every class."""
    vote = MinCqMulticlassClassifier("precomputed", voting="soft", alpha=np.inf).fit(X, y)
    shares, codes = vote.transform(X).reshape(len(y), X.shape[1], -1), vote.le_.transform(y)
    half = len(y) // 2
    return votes.Split(shares[:half], codes[:half], shares[half:], codes[half:])


if __name__ == "__main__":
    sets = protocol.load_votes(protocol.parser(__doc__).parse_args().data)
    sets = {name: (X, y) for name, (X, y) in sets.items() if X.ndim == 3}
    if not sets:
        raise SystemExit("This benchmark needs --data DIR, with votes/*.npz in it.")
    table = pd.DataFrame({name: figures(halves(*data)) for name, data in sets.items()})
    for title in "error", "log loss":
        rows = [[name, *map("{:.4f}".format, row)] for name, row in table.loc[title].iterrows()]
        print_table(title.capitalize(), ["", *sets], rows)
