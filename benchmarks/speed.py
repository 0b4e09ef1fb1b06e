"""Time, as a ratio to a peer that runs in turn with it."""

import tempfile
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import protocol
from measure import RACE_HEADER, Row, hard_votes, race, row, seconds, soft_votes
from peers import autogluon_weights, by_voter
from report import print_table
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier, learn_weights
from mincq_multiclass._weights import solvers


def against_autogluon() -> Iterator[Row]:
    votes, y = soft_votes(20_000, 100)
    margins = ["omega", "strength"]
    ours = [partial(learn_weights, votes, y, margin=margin) for margin in margins]
    *times, theirs = seconds(*ours, partial(autogluon_weights, by_voter(votes), y), repeats=3)
    for margin, took in zip(margins, times, strict=True):
        what = f"`learn_weights`, {margin}, 20,000 × 100 × 10 soft votes"
        yield row(what, "AutoGluon, 40 rounds", took, theirs)
    stored = partial(MinCqMulticlassClassifier("precomputed").fit, votes, y)
    yield race('`"precomputed"`, the same votes', stored, "`learn_weights`", ours[0], 15)

    vote = MinCqMulticlassClassifier("precomputed", calibration="classwise")
    votes, y = soft_votes(100_000, 50)
    whole, tenth, theirs = seconds(
        partial(vote.fit, votes, y),
        partial(vote.fit, votes[:10_000], y[:10_000]),
        partial(autogluon_weights, by_voter(votes[:10_000]), y[:10_000], "log_loss"),
        repeats=3,
    )
    yield row("classwise, 10,000 × 50 × 10", "AutoGluon on log loss, 40 rounds", tenth, theirs)
    yield row("classwise, 100,000 × 50 × 10", "a tenth of the rows", whole, tenth)


def against_numpy() -> Iterator[Row]:
    def bare_pass(votes: np.ndarray) -> np.ndarray:
        right = (votes == y[:, None]).astype(np.float32)
        return right.T @ right

    votes, y = hard_votes(1_000_000, 100)
    for dtype in np.int64, np.uint8:
        votes, y = votes.astype(dtype, copy=False), y.astype(dtype, copy=False)
        what = f"`learn_weights`, 1,000,000 × 100 hard votes, {dtype.__name__}"
        whole, tenth, bare = seconds(
            partial(learn_weights, votes, y),
            partial(learn_weights, votes[:100_000], y[:100_000]),
            partial(bare_pass, votes),
            repeats=9,
        )
        yield row(what, "one bare NumPy pass", whole, bare)
        yield row("the same", "a tenth of the rows", whole, tenth)


def against_cvxpy() -> Iterator[Row]:
    votes, y = hard_votes(20_000, 1000)
    names = ["CLARABEL", "OSQP", "SCS"]
    calls = [partial(learn_weights, votes, y, solver=solver) for solver in ["auto", *names]]
    exact, *objectives = (call().objective for call in calls)
    ours, *times = seconds(*calls, repeats=3)
    for solver, objective, theirs in zip(names, objectives, times, strict=True):
        peer = f'`solver="{solver}"` (objective differs by {abs(objective - exact):.0e})'
        yield row("`learn_weights`, 20,000 × 1,000 hard votes", peer, ours, theirs)

    def without_exchange() -> None:
        with patch.object(solvers, "_MANY_VOTERS", np.inf):
            calls[0]()

    yield race("the same", calls[0], "NNLS alone, without the first try", without_exchange, 5)
    plain, choosing = (
        partial(MinCqMulticlassClassifier("precomputed", max_voters=most).fit, votes, y)
        for most in (None, 10)
    )
    yield race("`max_voters=10` of these 1,000", choosing, "`max_voters=None`", plain, 5)
    yield race("the same", choosing, "`learn_weights`", calls[0], 5)


def against_ensembles(X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    pool = protocol.multiclass_pool(0)
    for n_jobs in 1, 2:
        options = {"cv": StratifiedKFold(5), "n_jobs": n_jobs}
        ours = partial(MinCqMulticlassClassifier(pool, voting="soft", **options).fit, X, y)
        theirs = partial(StackingClassifier(pool, **options).fit, X, y)
        yield race(f"`fit`, 8 voters, `n_jobs={n_jobs}`", ours, "StackingClassifier", theirs, 3)

    cheap = [(f"tree{d}", DecisionTreeClassifier(max_depth=d, random_state=0)) for d in range(4, 9)]
    linear = [(f"C{C}", LogisticRegression(C=C)) for C in (1, 2, 3)]
    X_cheap, y_cheap = make_classification(2000, 10, n_informative=6, n_classes=5, random_state=0)
    X_cheap = X_cheap.astype(np.float32)
    for what, voters, voting, data, n_rows in [
        ("8 voters", pool, "soft", (X, y), 20_000),
        ("5 small trees", cheap, "soft", (X_cheap, y_cheap), 100_000),
        ("3 linear models in float32", linear, "soft", (X_cheap, y_cheap), 100_000),
        ("5 small trees", cheap, "soft", (X_cheap, y_cheap), 1000),
        ("5 small trees", cheap, "hard", (X_cheap, y_cheap), 100_000),
        ("5 small trees, text labels", cheap, "hard", (X_cheap, y_cheap.astype("U1")), 100_000),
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
            31 if n_rows > 1 else 1001,
        )

    def search(cached: bool) -> None:
        with tempfile.TemporaryDirectory() as folder:
            vote = MinCqMulticlassClassifier(pool, voting="soft", memory=folder if cached else None)
            GridSearchCV(vote, {"omega": np.arange(3, 11)}, cv=2).fit(X[:600], y[:600])

    what = "`GridSearchCV` over 8 values of ω, 600 rows, empty `memory`"
    yield race(what, partial(search, True), "no `memory`", partial(search, False), 1)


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
