"""Calibration on very sure networks, with a voter that is down, and with many classes."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import protocol
import votes
from measure import Row, hard_votes, peak_bytes, seconds
from report import print_table, summary
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax
from sklearn.metrics import log_loss

from mincq_multiclass import MinCqMulticlassClassifier, MinCqMultiLabelClassifier

CALIBRATIONS = "temperature", "classwise"

# Some rules and workers have no vote on the rows drawn.
warnings.filterwarnings("ignore", "The voters .* have no vote")


def loss(probabilities: np.ndarray, y: np.ndarray) -> float:
    return log_loss(y, probabilities, labels=range(probabilities.shape[1]))


def textbook_scaling(seen: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Divide the logits by the one temperature that has the least log loss."""
    seen, test = (np.log(np.maximum(p.astype(float), 1e-300)) for p in (seen, test))
    rows = np.arange(len(y))
    best = minimize_scalar(lambda t: -log_softmax(t * seen, 1)[rows, y].mean(), bounds=(0.01, 10))
    return softmax(best.x * test, axis=1)


def sure_network(shares: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    """The first network alone: learn on the first half of the rows, and test on the rest."""
    seen, test = np.split(shares[:, :1], 2)
    y, y_test = np.split(np.unique(y, return_inverse=True)[1], 2)
    found = {
        "as it is": test[:, 0],
        "textbook scaling": textbook_scaling(seen[:, 0], y, test[:, 0]),
    }
    for name in CALIBRATIONS:
        vote = MinCqMulticlassClassifier("precomputed", calibration=name).fit(seen, y)
        found[name] = vote.predict_proba(test)
    for name, probabilities in found.items():
        yield [name, f"{loss(probabilities, y_test):.4f}"]


def heaviest_voter_down(data: votes.Split) -> dict[tuple[str, str], float]:
    found = {}
    for name in CALIBRATIONS:
        vote = MinCqMulticlassClassifier("precomputed", calibration=name)
        heaviest = vote.fit(data.votes, data.y).weights_.argmax()
        test = data.test.copy()
        test[:, heaviest] = np.nan
        found["down", name] = loss(vote.predict_proba(test), data.y_test) + 0.03
        vote.fit(np.delete(data.votes, heaviest, axis=1), data.y)
        refitted = vote.predict_proba(np.delete(test, heaviest, axis=1))
        found["refit", name] = loss(refitted, data.y_test) + 0.03
    return found


def soft_labels(n_labels: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    Y = rng.random((3000, n_labels)) < rng.uniform(0.02, 0.3, n_labels)
    noise = rng.normal(size=(3000, 1, n_labels)) + rng.normal(size=(3000, 5, n_labels))
    return expit(3 * Y[:, None] - 2.5 + noise), Y


def costs() -> dict[str, list[float]]:
    """Each case's seconds, and its peak in MB."""
    cases = {
        "classwise, 3,000 rows × 200 labels": ("classwise", *soft_labels(200)),
        "classwise, hard, 10,000 rows × 1,000 classes": ("classwise", *hard_votes(10_000, 5, 1000)),
    }
    for shape in (200, 6, 4), (3000, 30, 10), (3000, 90, 2), (100_000, 20, 10):
        title = "classwise, hard, {:,} rows × {} voters × {} classes".format(*shape)
        cases[title] = "classwise", *hard_votes(*shape)
    for n_classes in 100, 1000:
        title = f"temperature, hard, 30,000 rows × {n_classes:,} classes"
        cases[title] = "temperature", *hard_votes(30_000, 5, n_classes)
    found = {}
    for title, (calibration, X, y) in cases.items():
        kind = MinCqMultiLabelClassifier if y.ndim == 2 else MinCqMulticlassClassifier
        fit = partial(kind("precomputed", calibration=calibration).fit, X, y)
        found[title] = [
            seconds(fit, repeats=3 if X.size > 50_000 else 15)[0],
            peak_bytes(fit) / 1e6,
        ]
    return found


def real_costs(answers: protocol.DataSets) -> dict[str, list[float]]:
    """The same for the real pools of hard votes, on at most 3,000 rows."""
    found = {}
    for title, (X, y) in answers.items():
        if X.ndim == 2:
            rows = np.random.default_rng(0).permutation(len(y))[:3000]
            vote = MinCqMulticlassClassifier("precomputed", calibration="classwise")
            fit = partial(vote.fit, X.iloc[rows], y[rows])
            found[f"classwise, {title}"] = [seconds(fit, repeats=5)[0], peak_bytes(fit) / 1e6]
    return found


def growing_crowds() -> Iterator[Row]:
    """Five workers answer each row. The table holds float32, with NaN for no answer."""
    for n_rows, n_workers in product([10_000, 100_000], [100, 1000]):
        answers, y = hard_votes(n_rows, 5, 4)
        table = np.full((n_rows, n_workers), np.nan, np.float32)
        workers = np.random.default_rng(1).integers(n_workers, size=answers.shape)
        np.put_along_axis(table, workers, answers, axis=1)
        fit = partial(
            MinCqMulticlassClassifier("precomputed", calibration="classwise").fit, table, y
        )
        figures = seconds(fit, repeats=1)[0], peak_bytes(fit) / 1e6, table.nbytes / 1e6
        yield [f"{n_rows:,}", f"{n_workers:,}", *(f"{figure:.3g}" for figure in figures)]


def crowds(answers: protocol.DataSets) -> dict[str, list[float]]:
    """Error and log loss with voters that often abstain, on the second half of the rows."""
    codes, y = hard_votes(6000, 40, 4)
    sets = {"a crowd that answers 15%": (np.ma.array(codes, mask=_gaps(codes.shape, 0.85)), y)}
    if "mmlu_pro" in answers:
        sets["mmlu_pro"] = answers["mmlu_pro"]
    found = {}
    for title, (X, y) in sets.items():
        half = len(y) // 2
        for name in CALIBRATIONS:
            vote = MinCqMulticlassClassifier("precomputed", calibration=name).fit(
                X[:half], y[:half]
            )
            test_loss = loss(vote.predict_proba(X[half:]), vote.le_.transform(y[half:]))
            found[f"{title}, {name}"] = [1 - vote.score(X[half:], y[half:]), test_loss]
    return found


def _gaps(shape: tuple[int, ...], share: float) -> np.ndarray:
    return np.random.default_rng(1).random(shape) < share


def print_figures(title: str, columns: list[str], figures: dict[str, list[float]]) -> None:
    rows = ([case, *(f"{value:.4g}" for value in values)] for case, values in figures.items())
    print_table(title, ["", *columns], rows)


if __name__ == "__main__":
    arguments = protocol.parser(__doc__).parse_args()
    answers = protocol.load_votes(arguments.data)
    print_figures("The cost of fit", ["s", "MB"], costs() | real_costs(answers))
    print_figures("Abstentions", ["error", "log loss"], crowds(answers))
    print_table("Crowds", ["rows", "workers", "s", "MB", "the table, MB"], growing_crowds())
    if "cifar10_sure" in answers:
        print_table("A very sure network", ["", "log loss"], sure_network(*answers["cifar10_sure"]))
    sets = protocol.load(arguments.data, "multiclass")
    table = votes.mean_figures(heaviest_voter_down, sets, arguments.cache)
    rows = ([name, summary(table["down", name] / table["refit", name])] for name in CALIBRATIONS)
    print_table("The heaviest voter is down", ["", "(log loss + 0.03) ÷ a refit without it"], rows)
