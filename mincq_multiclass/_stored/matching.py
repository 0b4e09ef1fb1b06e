"""Matching one voter's stored output to the classes or labels."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._frames import may_be_rounded
from .._messages import listed
from .._names import NEGATIONS, as_number, words_of
from .._typing import Array
from .._voters.adapter import VoterAdapter
from .._voters.labels import find_codes, type_of
from .._warnings import warn
from .cells import holds_fractions, read_answers, read_numbers
from .containers import Output
from .hints import TAGS_HINT, free_text_hint
from .layout import Layout, check_unknown_columns, gives_labels, sums_to_one

_PROBABILITY_WORDS = {"p", "pr", "prob", "proba", "probability", "score", "class", "of"}


class Matched(NamedTuple):
    """One voter's output, matched to the classes."""

    values: Array  # class codes (n,), −1 for no answer; or probabilities (n,) or (n, columns)
    targets: Array | None  # for probabilities, each column's class or label; (n,) has [1]
    strays: list[Hashable]  # the distinct cells that could not be read, and abstain

    def on(self, rows: slice | Array) -> "Matched":
        return self._replace(values=self.values[rows])

    @property
    def has_answer(self) -> bool:
        for rows in self.values[:100], self.values:
            missing = rows < 0 if self.targets is None else np.isnan(rows)
            if not missing.all():
                return True
        return False


def match(name: str, output: Output, adapter: VoterAdapter, layout: Layout) -> Matched:
    if adapter.multilabel:
        return _match_labels(output, adapter)
    if output.is_table:
        return _match_table(name, output, adapter.classes, layout)
    return _match_vector(name, output, adapter.classes, layout)


def _match_labels(output: Output, adapter: VoterAdapter) -> Matched:
    n_labels = len(adapter.classes)
    values = output.values.reshape(len(output.values), -1)
    if output.values.ndim == 1 and values.dtype.kind == "f" and np.isnan(values).all():
        values = np.full((len(values), n_labels), np.nan)  # it abstains on every row
    if values.shape[1] != n_labels:
        raise ValueError(
            f"It has {values.shape[1]} columns, but y has {n_labels} labels." + TAGS_HINT
        )
    targets = np.arange(n_labels)
    if output.columns:
        targets = np.argsort(adapter.label_order(output.columns, "its output", strict=True))
    numbers = read_numbers(values)
    return Matched(numbers.values, targets, numbers.strays)


def _match_table(name: str, table: Output, classes: Array, layout: Layout) -> Matched:
    labels = None
    if table.columns:
        labels = layout.column_labels(name, table.columns, classes)
        if labels is None:
            check_unknown_columns(name, table, classes, quietly=False)
    elif table.values.shape[1] != len(classes):
        raise ValueError(
            f"It has {table.values.shape[1]} columns, but y has {len(classes)} classes."
            " If y lacks a class, name the columns."
        )
    in_fit = layout.columns.get(name, {})
    if labels is not None and len(labels) < len(in_fit) and not sums_to_one(table.values):
        lacking = [column for column, label in in_fit.items() if label not in labels]
        raise ValueError(f"It lacks the columns {listed(lacking)}, which it had in fit.")
    targets = np.arange(len(classes))
    if labels is not None:
        targets = find_codes(classes, np.array(labels, dtype=object))
    numbers = read_numbers(table.values)
    if numbers.strays:  # the rest of such a row is no vote without that cell
        numbers.values[np.isnan(numbers.values).any(axis=1)] = np.nan
    return Matched(numbers.values, targets, numbers.strays)


def _match_vector(name: str, output: Output, classes: Array, layout: Layout) -> Matched:
    cells = output.values.reshape(-1)
    are_numbers = cells.dtype.kind in "biuf"
    if name in layout.probabilities and (are_numbers or not gives_labels(cells, classes)):
        _check_column_name(name, output, classes)
        numbers = read_numbers(cells)
        return Matched(numbers.values, np.array([1]), numbers.strays)
    codes, strays = read_answers(cells, classes)
    if strays and holds_fractions(cells, classes):
        raise ValueError(
            "It holds fractions where labels are expected. One probability a row serves only two"
            " classes, and only if fit saw probabilities too; otherwise give a column per class."
            + free_text_hint([strays])
        )
    if may_be_rounded(cells):
        _warn_of_rounded_ids(name, cells.dtype, classes)
    return Matched(codes, None, strays)


def _warn_of_rounded_ids(voter: str, dtype: np.dtype[np.floating], classes: Array) -> None:
    if type_of(classes) == "numbers" and len(np.unique(classes.astype(dtype))) < len(classes):
        warn(
            f"Voter {voter!r} gives its labels as {dtype}, in which some of the classes"
            f" {classes[:5].tolist()} round to the same number, so its votes cannot tell them"
            " apart. Store them as integers (in pandas, dtype='Int64') or as text."
        )


def _check_column_name(voter: str, output: Output, classes: Array) -> None:
    """Refuse a single probability whose own name says that it is of the first class."""
    title = output.columns[0] if output.columns else output.title
    is_own = output.columns or (isinstance(title, str) and title != voter)
    if not is_own or not _names_first_class(title, classes):
        return
    first = str(classes[0])
    other_words = set(words_of(title)) - set(words_of(first))
    if as_number(first) == 0:  # any other number could be a position, as in "proba_1"
        is_clear = bool(other_words) and other_words <= _PROBABILITY_WORDS
    else:
        is_clear = as_number(first) is None and len(first) > 1 and not other_words & NEGATIONS
    if is_clear or (output.columns and str(title) == first):
        raise _wrong_class(title, classes)


def check_direction(voter: str, output: Output, lean: float, classes: Array) -> None:
    """Refuse a single probability that is named for the first class, and is higher on its rows.

    A name such as "fraud_net" proves nothing alone.
    """
    own_titles = [output.title, *(output.columns or [])]
    titles = [voter, *own_titles]
    if as_number(str(classes[0])) is not None:  # in "model_0" or "x0" the number is no class
        titles = [title for title in titles if _PROBABILITY_WORDS & set(words_of(title))]
        titles += [title for title in own_titles if str(title) == str(classes[0]) != voter]
    title = next((title for title in titles if _names_first_class(title, classes)), None)
    if title is not None and lean > 4:  # in standard errors
        raise _wrong_class(title, classes)


def lean_to_first_class(matched: Matched, y: Array) -> float:
    """By how many standard errors a single probability is higher on the first class's rows."""
    if matched.targets is None or matched.values.ndim == 2:
        return 0.0
    answered = np.isfinite(matched.values)
    probabilities = matched.values[answered]
    is_first = y[answered] == 0
    if len(is_first) == 0 or probabilities.min() == probabilities.max() or is_first.std() == 0:
        return 0.0
    return float(np.corrcoef(probabilities, is_first)[0, 1] * np.sqrt(len(is_first)))


def _names_first_class(title: Hashable, classes: Array) -> bool:
    """Whether the name holds the first label as whole words, and not as part of the second."""
    if title is not None and str(title) == str(classes[0]):
        return True
    name, first, second = (f" {' '.join(words_of(item))} " for item in (title, *classes))
    if title is None or not first.strip() or first not in name:
        return False
    return second not in name or (second in first and first != second)


def _wrong_class(title: Hashable, classes: Array) -> ValueError:
    first, second = classes.tolist()
    return ValueError(
        f"Its one column {title!r} is named for the class {first!r}, but a single probability is"
        f" that of {second!r}. Give both columns."
    )
