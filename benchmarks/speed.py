"""Time, as a ratio to a peer that runs in turn with it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import protocol
from measure import RACE_HEADER, Row, hard_votes, race, row, seconds, soft_votes
from peers import autogluon_weights, by_voter
from report import print_table
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier, learn_weights


def against_autogluon() -> Iterator[Row]:
    votes, y = soft_votes(10_000, 50)
    ours = partial(learn_weights, votes, y)
    theirs = partial(autogluon_weights, by_voter(votes), y)
    yield race("`learn_weights`, 10,000 × 50 × 10", ours, "AutoGluon, 40 rounds", theirs, 3)
    vote = MinCqMulticlassClassifier("precomputed", calibration="classwise")
    ours = partial(vote.fit, votes, y)
    theirs = partial(autogluon_weights, by_voter(votes), y, "log_loss")
    yield race("classwise, the same votes", ours, "AutoGluon on log loss", theirs, 3)


def against_numpy() -> Iterator[Row]:
    def bare_pass(votes: np.ndarray) -> np.ndarray:
        right = (votes == y[:, None]).astype(np.float32)
        return right.T @ right

    votes, y = hard_votes(1_000_000, 100)
    what = "`learn_weights`, 1,000,000 × 100 hard votes"
    ours = partial(learn_weights, votes, y)
    yield race(what, ours, "one bare NumPy pass", partial(bare_pass, votes), 7)


def against_cvxpy() -> Iterator[Row]:
    votes, y = hard_votes(20_000, 1000)
    names = ["CLARABEL", "OSQP", "SCS"]
    calls = [partial(learn_weights, votes, y, solver=solver) for solver in ["auto", *names]]
    exact, *objectives = (call().objective for call in calls)
    ours, *times = seconds(*calls, repeats=3)
    for solver, objective, theirs in zip(names, objectives, times, strict=True):
        peer = f'`solver="{solver}"` (objective differs by {abs(objective - exact):.0e})'
        yield row("`learn_weights`, 20,000 × 1,000 hard votes", peer, ours, theirs)


def against_ensembles(X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    pool = protocol.multiclass_pool(0)
    options = {"cv": StratifiedKFold(5), "n_jobs": 2}
    ours = partial(MinCqMulticlassClassifier(pool, voting="soft", **options).fit, X, y)
    theirs = partial(StackingClassifier(pool, **options).fit, X, y)
    yield race("`fit`, 8 voters, two jobs", ours, "StackingClassifier", theirs, 3)

    cheap = [(f"tree{d}", DecisionTreeClassifier(max_depth=d, random_state=0)) for d in range(4, 9)]
    linear = [(f"C{C}", LogisticRegression(C=C)) for C in (1, 2, 3)]
    X_cheap, y_cheap = make_classification(2000, 10, n_informative=6, n_classes=5, random_state=0)
    X_cheap = X_cheap.astype(np.float32)
    for what, voters, voting, data, n_rows in [
        ("8 voters", pool, "soft", (X, y), 20_000),
        ("5 small trees", cheap, "soft", (X_cheap, y_cheap), 100_000),
        ("3 linear models in float32", linear, "soft", (X_cheap, y_cheap), 100_000),
        ("5 small trees", cheap, "hard", (X_cheap, y_cheap), 100_000),
        ("5 small trees", cheap, "soft", (X_cheap, y_cheap), 1),
    ]:
        rows = data[0][np.random.default_rng(0).integers(len(data[0]), size=n_rows)]
        # Equal weights, so that no voter is pruned and both sides call them all.
        ours = MinCqMulticlassClassifier(voters, voting=voting, alpha=np.inf).fit(*data).predict
        theirs = VotingClassifier(voters, voting=voting).fit(*data).predict
        what = f"`predict`, {voting}, {what}, {n_rows:,} row{'s' * (n_rows > 1)}"
        yield race(
            what,
            partial(ours, rows),
            "VotingClassifier",
            partial(theirs, rows),
            7 if n_rows > 1 else 1001,
        )


def timings(X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    yield from against_autogluon()
    yield from against_numpy()
    yield from against_cvxpy()
    yield from against_ensembles(X, y)


if __name__ == "__main__":
    sets = protocol.load(protocol.parser(__doc__).parse_args().data, "multiclass")
    name = max(sets, key=lambda name: len(sets[name][1]))
    X, y = sets[name]
    rows = np.random.default_rng(0).permutation(len(y))[:2000]
    title = f"Time; the 8 voters are trained on {len(rows):,} rows of {name}"
    print_table(title, RACE_HEADER, timings(X[rows], y[rows]))
