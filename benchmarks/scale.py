"""Memory, the cost of ten times the input, and what happens past the limits."""

import subprocess
import sys
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from measure import Call, Row, hard_votes, label_votes, peak_bytes, seconds, soft_votes
from report import print_table
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from mincq_multiclass import (
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    learn_weights,
)

PAST_THE_LIMITS = {
    "a class code of 10⁸": "learn_weights([[0], [1], [10**8]], [0, 1, 1])",
    "100,000 voters": "learn_weights(np.zeros((3, 100_000), int), [0, 1, 1])",
    "100,000 stored voters": "Vote('precomputed').fit(np.zeros((3, 100_000), int), [0, 1, 1])",
    "100,000 IDs as y": "Vote([('nb', GaussianNB())]).fit(np.ones((10**5, 2)), np.arange(10**5))",
}
CAPPED = """
import resource, time
import numpy as np
from sklearn.naive_bayes import GaussianNB
from mincq_multiclass import MinCqMulticlassClassifier as Vote, learn_weights
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
start = time.perf_counter()
try:
    {}
except ValueError:
    print(round(time.perf_counter() - start, 3))
"""


def classwise(votes: np.ndarray, y: np.ndarray) -> object:
    kind = MinCqMultiLabelClassifier if y.ndim == 2 else MinCqMulticlassClassifier
    return kind("precomputed", calibration="classwise").fit(votes, y)


def peak(what: str, call: Call, base: int) -> Row:
    used = peak_bytes(call)
    return [what, f"{used / 1e6:.0f}", f"{base / 1e6:.0f}", f"{used / base:.3f}"]


def memory() -> Iterator[Row]:
    votes, y = hard_votes(1_000_000, 100)
    yield peak(
        "`learn_weights`, 1,000,000 × 100 hard votes",
        partial(learn_weights, votes, y),
        votes.nbytes,
    )
    votes, y = soft_votes(10_000, 50)
    yield peak("classwise, 10,000 × 50 × 10", partial(classwise, votes, y), votes.nbytes)
    votes, y = hard_votes(5000, 2000)
    what = "`learn_weights`, 2,000 voters, beside one k × k matrix"
    yield peak(what, partial(learn_weights, votes, y), 8 * 2000**2)

    votes, Y = label_votes(1000)
    what = "`learn_weights`, 10,000 rows × 10 voters × 1,000 labels"
    yield peak(what, partial(learn_weights, votes, Y), votes.nbytes)

    X, y = make_classification(200_000, 20, n_informative=10, n_classes=20, random_state=0)
    voters = [
        (f"v{j}", LogisticRegression(max_iter=20).fit(X[j:20_000:50], y[j:20_000:50]))
        for j in range(50)
    ]
    X, y = X[20_000:120_000], y[20_000:120_000]
    vote = MinCqMulticlassClassifier(voters, voting="soft", cv="prefit")
    for name, arguments in ("fit", (X, y)), ("predict", (X,)):
        what = f"`{name}`, 100,000 rows × 50 fitted voters × 20 classes"
        yield peak(what, partial(getattr(vote, name), *arguments), 8 * len(y) * 50 * 20)


def ten_times() -> Iterator[Row]:
    usual, labels = soft_votes(10_000, 20), label_votes(30)
    larger = [
        ("rows", usual, partial(soft_votes, 100_000, 20)),
        ("voters", usual, partial(soft_votes, 10_000, 200)),
        ("classes", usual, partial(soft_votes, 10_000, 20, 100)),
        ("labels", labels, partial(label_votes, 300)),
        ("voters, hard", hard_votes(10_000, 100), partial(hard_votes, 10_000, 1000)),
    ]
    for what, small, make in larger:
        large, cells = make(), []
        for function in learn_weights, classwise:
            calls = partial(function, *large), partial(function, *small)
            times, peaks = seconds(*calls, repeats=3), list(map(peak_bytes, calls))
            cells.append(
                f"{times[0] / times[1]:.1f}× ({times[0]:.2g} s),"
                f" {peaks[0] / peaks[1]:.1f}× ({peaks[0] / 1e6:.0f} MB)"
            )
        yield [what, " × ".join(f"{size:,}" for size in large[0].shape), *cells]


def refusals() -> Iterator[Row]:
    for what, call in PAST_THE_LIMITS.items():
        yield [
            what,
            subprocess.check_output([sys.executable, "-c", CAPPED.format(call)], text=True).strip(),
        ]


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # the voters need not be good
    print_table("Memory", ["what", "peak beyond the input, MB", "all votes, MB", "ratio"], memory())
    header = ["ten times the", "votes", "`learn_weights`", "classwise"]
    print_table("Time and memory, ÷ those of a tenth", header, ten_times())
    print_table("Past the limits, in 4 GB", ["input", "refused after, s"], refusals())
