"""Every public estimator with its settings, and one seeded problem in many presentations.

An estimator joins the rules of `test_rules.py` by being listed in `CASES`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from mincq_multiclass import (
    CascadeClassifier,
    CertifiedThresholdClassifier,
    LongTable,
    MinCqAnswerEnsemble,
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
)

# The vote is fitted on the first rows, a wrapper on the next, and both are asked about the last.
FIT, SECOND, TEST = np.arange(150), np.arange(150, 400), np.arange(400, 460)
N_ROWS = 460
NAMES = ["rules", "small", "large", "crowd"]
PETS = ["cat", "dog", "eel"]


def _records(columns):
    """Row dicts, which leave out what is missing."""
    rows = zip(*columns.values(), strict=True)
    return [{k: v for k, v in zip(columns, row, strict=True) if v is not None} for row in rows]


def _pandas(make_column):
    return lambda columns: pd.DataFrame(
        {name: make_column(cells) for name, cells in columns.items()}
    )


def _nullable(cells):
    """Integers are typed by hand, since pandas may otherwise round them on the way."""
    are_integers = {type(cell) for cell in cells} <= {int, type(None)}
    return pd.array(cells, dtype="Int64" if are_integers else None)


def _array(columns):
    """Numbers with NaN for a gap, or else objects."""
    cells = np.array([*columns.values()], dtype=object).swapaxes(0, 1)
    return cells if any(isinstance(cell, str) for cell in cells.flat) else cells.astype(float)


# Each makes a table from {name: cells}, in which None is a gap; and a column from its cells.
CONTAINERS = {
    "dict": (dict, list),
    "lists": (lambda columns: [list(row) for row in zip(*columns.values(), strict=True)], list),
    "row dicts": (_records, tuple),
    "numpy": (_array, np.array),
    "pandas": (pd.DataFrame, pd.Series),
    "nullable": (_pandas(_nullable), _nullable),
    "categorical": (_pandas(pd.Categorical), pd.Categorical),
    "polars": (pl.DataFrame, pl.Series),
    "pyarrow": (pa.table, pa.array),
}
# The containers from which a LongTable can be made.
FRAMES = ["pandas", "nullable", "categorical", "polars", "pyarrow"]


@dataclass(frozen=True)
class Problem:
    """Votes or features with their truth, and the way in which a user presents them.

    `kind` is "labels", "shares", "one probability", "tags" (stored predictions) or "features".
    """

    kind: str
    values: np.ndarray  # (rows, voters or features, ...)
    truth: np.ndarray  # class codes, or indicators
    gaps: np.ndarray  # (rows, voters)
    labels: list
    container: str = "dict"
    long: bool = False  # whether the votes come as a LongTable, made from that container
    few_labels: bool = False  # whether some of y is missing
    dtype: type = np.float64
    shuffle: bool = False  # whether all that has names is given in another order
    fit_rows: np.ndarray = field(default_factory=lambda: FIT)
    sample_weight: np.ndarray | None = None
    cost_scale: float = 1.0

    @property
    def multilabel(self):
        return self.truth.ndim == 2

    @property
    def has_names(self):
        return self.container not in ("lists", "numpy")

    def ordered(self, items, turn=1):
        """The items, in another order for each turn if the problem is shuffled."""
        items = list(items)
        turn = turn % len(items) if self.shuffle else 0
        return items[turn:] + items[:turn]

    def X(self, rows):
        make = CONTAINERS[self.container][0]
        if self.kind == "features":  # scikit-learn's voters need their columns in one order
            columns = {f"f{j}": column.tolist() for j, column in enumerate(self.values[rows].T)}
            return _array(columns) if self.container == "dict" else make(columns)
        voters = self.ordered(range(len(NAMES)), 1 if rows is self.fit_rows else 2)
        if self.long:
            return self.long_table(voters, rows)
        return make({NAMES[j]: self.cells(j, rows) for j in voters})

    def long_table(self, voters, rows):
        """List the votes. The first voter's gaps are listed too, and the others' are left out."""
        listed = [
            (row, NAMES[j], cell)
            for j in voters
            for row, cell in zip(rows.tolist(), self.cells(j, rows), strict=True)
            if cell is not None or j == 0
        ]
        items, names, cells = map(list, zip(*self.ordered(listed, 7), strict=True))
        votes = {"vote": cells}
        if self.kind in ("shares", "tags"):
            keys = self.ordered(map(str, self.labels), 2 if rows is self.fit_rows else 1)
            votes = {key: [cell and cell[key] for cell in cells] for key in keys}
        make = CONTAINERS[self.container if self.container in FRAMES else "nullable"][0]
        frame = make({"item": items, "voter": names} | votes)
        vote = "vote" if "vote" in votes else list(votes)
        return LongTable(frame, item="item", voter="voter", vote=vote)

    def cells(self, j, rows):
        values = self.values[rows, j]
        if self.kind == "labels":
            cells = [self.labels[code] for code in values]
        elif self.kind == "one probability":  # that of the label that sorts last
            cells = list(values[:, self.labels.index(max(self.labels))].astype(self.dtype))
        elif not self.has_names:
            gaps = self.gaps[rows, j, None]
            return np.where(gaps, np.nan, values).astype(self.dtype).tolist()
        else:
            order = self.ordered(range(len(self.labels)), j)
            cells = [{str(self.labels[c]): self.dtype(row[c]) for c in order} for row in values]
        return [None if gap else cell for cell, gap in zip(cells, self.gaps[rows, j], strict=True)]

    def y(self, rows):
        make_table, make_column = CONTAINERS[self.container]
        truth = np.where(self.is_labelled(), self.truth, None)[rows]
        if not self.multilabel:
            cells = [None if code is None else self.labels[code] for code in truth]
            if self.long and self.shuffle:  # by id, and only the labels that there are
                pairs = self.ordered(zip(rows.tolist(), cells, strict=True), 11)
                return {item: cell for item, cell in pairs if cell is not None}
            return make_column(cells)
        order = self.ordered(range(len(self.labels)), 1 if rows is self.fit_rows else 2)
        columns = {self.labels[c]: truth[:, c].tolist() for c in order}
        if self.container in ("dict", "row dicts"):
            return pd.DataFrame(columns)
        return make_table({str(label): cells for label, cells in columns.items()})

    def is_labelled(self):
        """With few labels, two rows in five have none, and some rows of fit lack one tag."""
        is_labelled = np.ones(self.truth.shape, bool)
        if self.few_labels:
            is_labelled[np.arange(N_ROWS) % 5 >= 3] = False
        if self.few_labels and self.multilabel:
            is_labelled[FIT[::7], 1] = False
        return is_labelled

    def costs(self):
        matrix = self.cost_scale * np.array([[0, 1.1, 2.3], [3.7, 0, 1.3], [1.7, 0.9, 0]])
        frame = pd.DataFrame(matrix, index=self.labels, columns=self.labels)
        return frame.iloc[self.ordered(range(3), 1), self.ordered(range(3), 2)]

    def by_label(self, values):
        return dict(self.ordered(zip(self.labels, values, strict=False)))

    def by_voter(self, values):
        names = NAMES if self.has_names else ["x0", "x1", "x2", "x3"]
        return dict(self.ordered(zip(names, values, strict=True), 3))


def make_problem(kind, multilabel=False, with_gaps=False):
    rng = np.random.default_rng(0)
    n_classes = 2 if kind == "one probability" else 3
    if multilabel:
        flips = [0.1, 0.15, 0.2, 0.25]
        values, truth = oracles.random_label_votes(0, N_ROWS, 4, soft=kind != "tags", flips=flips)
    else:
        skill = [0.7, 0.65, 0.6, 0.55]
        values, truth = oracles.random_votes(0, N_ROWS, 4, n_classes, kind != "labels", skill)
    if kind == "features":
        values = values[:, :2].reshape(N_ROWS, -1) + rng.normal(0, 0.2, (N_ROWS, 6))
    gaps = rng.random((N_ROWS, 4)) < 0.15 * with_gaps
    gaps[:, 0] = with_gaps & (np.arange(N_ROWS) % 20 == 5) & (np.arange(N_ROWS) >= TEST[0])  # down
    gaps[gaps.all(axis=1), 1] = False
    return Problem(kind, values, truth, gaps, PETS[:n_classes])


def _voters(problem):
    if problem.kind != "features":
        return "precomputed"
    models = {
        "linear": LogisticRegression(solver="newton-cg", tol=1e-10),
        "bayes": GaussianNB(),
    }
    return problem.ordered(models.items())


@dataclass(frozen=True)
class Case:
    """An estimator. A setting that depends on the presentation is a function of the problem."""

    kind: str
    estimator: type
    settings: dict = field(default_factory=dict)
    inner: "Case | None" = None  # the vote that a wrapper takes
    make: Callable = make_problem  # an estimator of another kind of data brings its own
    presentation: tuple = ()  # the fields of the problem that are switched on

    def __str__(self):
        shown = [
            key if callable(value) else f"{key}={value}" for key, value in self.settings.items()
        ]
        own = f"{self.estimator.__name__}({', '.join(shown)})"
        return " ".join([own, "of", str(self.inner or self.kind), *self.presentation])

    def given(self, *presentation):
        return replace(self, presentation=presentation)

    @property
    def takes_sample_weight(self):
        return self.estimator is not MinCqAnswerEnsemble

    def problem(self, with_gaps=True, **presentation):
        multilabel = (self.inner or self).estimator is MinCqMultiLabelClassifier
        presentation = dict.fromkeys(self.presentation, True) | presentation
        return replace(self.make(self.kind, multilabel, with_gaps), **presentation)

    def fit(self, problem):
        settings = {k: v(problem) if callable(v) else v for k, v in self.settings.items()}
        if self.inner:
            wrapper = self.estimator(self.inner.fit(problem), **settings)
            return wrapper.fit(problem.X(SECOND), problem.y(SECOND))
        rows = problem.fit_rows
        if self.estimator is MinCqAnswerEnsemble:
            return self.estimator(**settings).fit(problem.X(rows), problem.y(rows))
        model = self.estimator(_voters(problem), **settings)
        if problem.sample_weight is None:
            return model.fit(problem.X(rows), problem.y(rows))
        weight = CONTAINERS[problem.container][1](problem.sample_weight.tolist())
        return model.fit(problem.X(rows), problem.y(rows), sample_weight=weight)


def vote(kind, **settings):
    return Case(kind, MinCqMulticlassClassifier, settings)


def tagger(kind, **settings):
    return Case(kind, MinCqMultiLabelClassifier, settings)


def panel(**settings):
    return Case("labels", MinCqAnswerEnsemble, settings)


def cascade(inner, **settings):
    return Case(inner.kind, CascadeClassifier, settings, inner)


def screen(inner, **settings):
    return Case(inner.kind, CertifiedThresholdClassifier, settings, inner)


def halves(problem):
    """Two folds that depend on no label."""
    rows = np.arange(len(problem.fit_rows))
    return [(rows[::2], rows[1::2]), (rows[1::2], rows[::2])]


def prior(problem):
    return pd.Series(problem.by_voter([4, 3, 0, 2]))


def thresholds(problem):
    values = [0.4, 0.5, 0.6]
    return pd.Series(problem.by_label(values)) if problem.has_names else values


def prices(problem):
    return problem.by_voter([1, 2, 5, 3])


def as_text(answer):
    """A `normalize` that would notice an integer that came as a float."""
    return repr(answer.item() if isinstance(answer, np.generic) else answer)


CASES = [
    vote("labels"),
    vote("labels").given("few_labels"),
    vote("labels").given("long"),
    vote("labels").given("long", "few_labels"),
    vote("labels", weights=prior, max_voters=2).given("long", "few_labels"),
    vote("labels", calibration=None),
    vote("labels", calibration=None).given("long", "few_labels"),
    vote("labels", calibration=None, margin="strength", max_weight=0.35),
    vote("labels", calibration=None, omega=2, alpha=0.1, weights=prior),
    vote("labels", calibration="temperature", class_weight=lambda p: p.by_label([1, 2, 3])),
    vote("labels", calibration="classwise", classes=lambda p: sorted(p.labels)),
    vote("labels", calibration="classwise", decision=Problem.costs),
    vote("shares", max_voters=2),
    vote("shares").given("long", "few_labels"),
    vote("shares", calibration="temperature", decision=Problem.costs),
    vote("shares", calibration="classwise", class_weight="balanced"),
    vote("shares", calibration="classwise", decision="f1_macro"),
    vote("one probability"),
    vote("one probability", calibration="classwise").given("long", "few_labels"),
    vote("one probability", calibration="classwise", weights=prior),
    vote("one probability", calibration="temperature", decision="matthews_corrcoef"),
    vote("features", cv=halves),
    vote("features", cv=halves, calibration="classwise"),
    vote("features", cv=halves, voting="soft", calibration="classwise"),
    tagger("tags"),
    tagger("tags").given("few_labels"),
    tagger("tags").given("long", "few_labels"),
    tagger("tags", calibration=None),
    tagger("shares").given("long", "few_labels"),
    tagger("tags", calibration="temperature", max_voters=3),
    tagger("shares", threshold=thresholds, min_labels=1),
    tagger("shares", calibration="classwise", threshold="f1_macro"),
    tagger("features", cv=halves, voting="soft"),
    panel(),
    panel().given("few_labels"),
    panel().given("long", "few_labels"),
    panel(omega=3, max_voters=3),
    panel(normalize=lambda problem: as_text),
    cascade(vote("labels", calibration=None), costs=prices, max_disagreement=0),
    cascade(vote("labels"), costs=prices, max_disagreement=0.1).given("few_labels"),
    cascade(vote("labels"), costs=prices, max_disagreement=0.1).given("long", "few_labels"),
    cascade(vote("shares", calibration="classwise"), costs=prices, max_disagreement=0.1),
    screen(vote("labels", calibration=None), min_recall=0.8),
    screen(vote("labels"), min_recall=0.8).given("few_labels"),
    screen(vote("labels"), min_recall=0.8).given("long", "few_labels"),
    screen(tagger("tags"), min_recall=0.8).given("long", "few_labels"),
    screen(vote("shares", calibration="temperature"), min_precision=lambda p: p.by_label([0.8])),
    screen(vote("features", cv=halves, voting="soft"), min_recall=lambda p: p.by_label([0.8, 0.7])),
    screen(tagger("shares"), min_recall=0.8, min_precision=0.7),
]


def class_order(model, problem):
    """Where each of the problem's labels stands in the model's output."""
    if not problem.multilabel:
        own = model.classes_.tolist()
    else:
        vote = getattr(model, "estimator", model)
        own = list(getattr(vote, "label_names_in_", problem.labels))
    return [list(map(str, own)).index(str(label)) for label in problem.labels]


def row_answers(model, problem, rows=TEST):
    """All that the model says of each row, in terms that no presentation changes."""
    X = problem.X(rows)
    predicted = model.predict(X)
    if isinstance(model, MinCqAnswerEnsemble):
        codes = [[*problem.labels, None].index(answer) for answer in predicted]
        return {"predict": np.array(codes), "predict_confidence": model.predict_confidence(X)}
    order = class_order(model, problem)
    if problem.multilabel:
        answers = {"predict": predicted[:, order]}
    else:
        answers = {"predict": np.array([problem.labels.index(p) for p in predicted.tolist()])}
    for method in "predict_proba", "predict_set", "needs_review", "predict_confidence":
        if hasattr(model, method):
            values = getattr(model, method)(X)
            answers[method] = values[:, order] if values.ndim == 2 else values
    return answers


def answers(model, problem):
    """The same, with the figures that sum the rows up."""
    X, y = problem.X(TEST), problem.y(TEST)
    found = row_answers(model, problem) | {"score": model.score(X, y)}
    if hasattr(model, "certify"):
        found["bound"] = model.certify(X, y).risk_bound
        found["weights"] = np.sort(model.weights_)
        found["coverage"] = np.sort(model.voter_results_["coverage"])
    return found
