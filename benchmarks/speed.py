"""Time and memory, each as a ratio to a peer that runs in turn with it."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import protocol
from peers import autogluon_weights, by_voter
from report import print_table
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier, cbounds, learn_weights

Call = Callable[[], object]
Row = list[str]


def seconds(*calls: Call, repeats: int) -> np.ndarray:
    """Each call's median time. The calls take turns, so they meet the same conditions."""
    times = np.empty((repeats, len(calls)))
    for i, j in np.ndindex(times.shape):
        start = time.perf_counter()
        calls[j]()
        times[i, j] = time.perf_counter() - start
    return np.median(times, axis=0)


def row(what: str, peer: str, ours: float, theirs: float) -> Row:
    ratio = (
        f"{theirs / ours:.1f}× faster" if theirs > 2 * ours else f"{ours / theirs:.2f}× the time"
    )
    return [what, peer, f"{ours:.3g}", f"{theirs:.3g}", ratio]


def race(what: str, ours: Call, peer: str, theirs: Call, repeats: int) -> Row:
    return row(what, peer, *seconds(ours, theirs, repeats=repeats))


def peak(what: str, call: Call, votes_bytes: int) -> Row:
    """The most that a call allocates beyond its input, beside the size of all the votes."""
    tracemalloc.start()
    call()
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [what, f"{used / 1e6:.0f}", f"{votes_bytes / 1e6:.0f}", f"{used / votes_bytes:.3f}"]


def hard_votes(n: int, k: int, q: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Voters of unequal skill, who find the same rows hard."""
    rng = np.random.default_rng(0)
    y, ease = rng.integers(q, size=n), rng.random(n)
    votes = rng.integers(q, size=(n, k))
    for j, skill in enumerate(rng.uniform(0.3, 1.2, k)):
        right = rng.random(n) < skill * ease
        votes[right, j] = y[right]
    return votes, y


def soft_votes(n: int, k: int, q: int = 10) -> tuple[np.ndarray, np.ndarray]:
    codes, y = hard_votes(n, k, q)
    shares = np.exp(np.random.default_rng(1).normal(size=(n, k, q)) + 3 * np.eye(q)[codes])
    return shares / shares.sum(axis=2, keepdims=True), y


def against_autogluon() -> Iterator[Row]:
    votes, y = soft_votes(20_000, 100)
    margins = ["omega", "strength"]
    ours = [partial(learn_weights, votes, y, margin=margin) for margin in margins]
    *times, theirs = seconds(*ours, partial(autogluon_weights, by_voter(votes), y), repeats=3)
    for margin, took in zip(margins, times, strict=True):
        what = f"`learn_weights`, {margin}, 20,000 × 100 × 10 soft votes"
        yield row(what, "AutoGluon, 40 rounds", took, theirs)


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
    solvers = ["CLARABEL", "OSQP", "SCS"]
    calls = [partial(learn_weights, votes, y, solver=solver) for solver in ["auto", *solvers]]
    exact, *objectives = (call().objective for call in calls)
    ours, *times = seconds(*calls, repeats=3)
    for solver, objective, theirs in zip(solvers, objectives, times, strict=True):
        peer = f'`solver="{solver}"` (objective differs by {abs(objective - exact):.0e})'
        yield row("`learn_weights`, 20,000 × 1,000 hard votes", peer, ours, theirs)


def against_ensembles(X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    pool = protocol.multiclass_pool(0)
    for n_jobs in 1, 2:
        options = {"cv": StratifiedKFold(5), "n_jobs": n_jobs}
        ours = partial(MinCqMulticlassClassifier(pool, voting="soft", **options).fit, X, y)
        theirs = partial(StackingClassifier(pool, **options).fit, X, y)
        yield race(f"`fit`, 8 voters, `n_jobs={n_jobs}`", ours, "StackingClassifier", theirs, 5)

    cheap = [(f"tree{d}", DecisionTreeClassifier(max_depth=d, random_state=0)) for d in range(4, 9)]
    X_cheap, y_cheap = make_classification(2000, 10, n_informative=6, n_classes=5, random_state=0)
    X_cheap = X_cheap.astype(np.float32)
    for what, voters, voting, data, n_rows in [
        ("8 voters", pool, "soft", (X, y), 20_000),
        ("5 small trees", cheap, "soft", (X_cheap, y_cheap), 100_000),
        ("5 small trees", cheap, "hard", (X_cheap, y_cheap), 100_000),
        ("5 small trees, text labels", cheap, "hard", (X_cheap, y_cheap.astype("U1")), 100_000),
        ("5 small trees", cheap, "soft", (X_cheap, y_cheap), 1),
    ]:
        rows = data[0][np.random.default_rng(0).integers(len(data[0]), size=n_rows)]
        # Equal weights, so that no voter is pruned and both sides call them all.
        ours = MinCqMulticlassClassifier(voters, voting=voting, alpha=np.inf).fit(*data).predict
        theirs = VotingClassifier(voters, voting=voting).fit(*data).predict
        what = f"`predict`, {voting}, {what}, {n_rows:,} row{'s' * (n_rows > 1)}"
        yield race(what, partial(ours, rows), "VotingClassifier", partial(theirs, rows), 31)

    def search(cached: bool) -> None:
        with tempfile.TemporaryDirectory() as folder:
            vote = MinCqMulticlassClassifier(pool, voting="soft", memory=folder if cached else None)
            GridSearchCV(vote, {"omega": np.arange(3, 11)}, cv=3).fit(X, y)

    what = "`GridSearchCV` over 8 values of ω, empty `memory`"
    yield race(what, partial(search, True), "no `memory`", partial(search, False), 1)


def memory() -> Iterator[Row]:
    votes, y = hard_votes(1_000_000, 100)
    yield peak(
        "`learn_weights`, 1,000,000 × 100 hard votes",
        partial(learn_weights, votes, y),
        votes.nbytes,
    )
    votes, y = soft_votes(20_000, 100)
    call = partial(learn_weights, votes, y, margin="strength")
    yield peak("`learn_weights`, strength, 20,000 × 100 × 10", call, votes.nbytes)

    votes, Y = label_votes(1000)
    for function in learn_weights, cbounds:
        what = f"`{function.__name__}`, 10,000 rows × 10 voters × 1,000 labels"
        yield peak(what, partial(function, votes, Y), votes.nbytes)

    X, y = make_classification(200_000, 20, n_informative=10, n_classes=20, random_state=0)
    voters = [
        (f"v{j}", LogisticRegression(max_iter=20).fit(X[j:20_000:50], y[j:20_000:50]))
        for j in range(50)
    ]
    X, y = X[20_000:120_000], y[20_000:120_000]
    vote = MinCqMulticlassClassifier(voters, voting="soft", cv="prefit")
    for name, arguments in ("fit", (X, y)), ("predict", (X,)), ("cbound_score", (X, y)):
        what = f"`{name}`, 100,000 rows × 50 fitted voters × 20 classes"
        yield peak(what, partial(getattr(vote, name), *arguments), 8 * len(y) * 50 * 20)


def label_votes(n_labels: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    Y = rng.integers(2, size=(10_000, n_labels))
    votes = rng.random((10_000, 10, n_labels), dtype=np.float32) * np.float32(0.7)
    votes += np.float32(0.3) * Y[:, None].astype(np.float32)
    return votes, Y


def against_fewer_labels() -> Iterator[Row]:
    many, few = label_votes(1000), label_votes(100)
    for function in learn_weights, cbounds:
        what = f"`{function.__name__}`, 10,000 rows × 10 voters × 1,000 labels"
        yield race(what, partial(function, *many), "100 labels", partial(function, *few), 3)


def timings(X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    yield from against_autogluon()
    yield from against_numpy()
    yield from against_cvxpy()
    yield from against_fewer_labels()
    yield from against_ensembles(X, y)


if __name__ == "__main__":
    sets = protocol.load(protocol.parser(__doc__).parse_args().data, "multiclass")
    name = max(sets, key=lambda name: len(sets[name][1]))
    X, y = sets[name]
    rows = np.random.default_rng(0).permutation(len(y))[:2000]
    title = f"Time; the 8 voters are trained on {len(rows):,} rows of {name}"
    print_table(title, ["what", "beside", "ours, s", "peer, s", "ratio"], timings(X[rows], y[rows]))
    print_table("Memory", ["what", "peak beyond the input, MB", "all votes, MB", "ratio"], memory())
