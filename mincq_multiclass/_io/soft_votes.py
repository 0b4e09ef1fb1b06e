"""Reading the outputs that are numbers: probabilities of classes, and votes on several labels."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._messages import listed
from .._typing import Array
from .classes import ClassCoding, are_codes
from .frames import as_cells
from .keys import as_number, is_missing
from .labels import LabelCoding
from .names import Pairing, pair_alike, pair_columns, unmatched_names
from .outputs import COLLECTIONS, Output, holds_collections
from .spelling import TELLING_ROWS, is_mostly_unknown, refuse_spellings
from .vocabulary import Vocabulary, factorize, missing_cells

# Rows whose sum is further than this from 1 are no probabilities of the classes.
_SUM_SLACK = 0.05
# Some libraries write probabilities a little above 1, and float32 can round one below 0.
LEAST_PROBABILITY = -1e-6
MOST_PROBABILITY = 1.01
_TAG_HINT = (
    " Text that holds several tags must be split first. If a long table has a row for each tag,"
    " gather them with groupby([item, voter])[tag].agg(list)."
)


class Scores(NamedTuple):
    """One voter's numbers, with NaN where it gave no vote."""

    values: Array  # (n, columns); or (n,) for the probability of the second of two classes
    codes: Array  # the class or label of each column


def read_numbers(cells: Array) -> Array:
    """Keep numbers as they are, and read other cells as floats, with NaN for what is no number."""
    if cells.dtype.kind in "biuf":
        return (
            np.ma.filled(cells.astype(float), np.nan)
            if np.ma.is_masked(cells)
            else np.asarray(cells)
        )
    distinct, inverse = factorize(np.ma.filled(cells).ravel())
    numbers = np.array([as_number(cell) for cell in distinct])[inverse].reshape(cells.shape)
    numbers[np.ma.getmaskarray(cells)] = np.nan
    return numbers


def within_range(numbers: Array, voter: str) -> Array:
    """Clip what rounding has put outside [0, 1], and refuse the rest."""
    is_outside = (numbers < LEAST_PROBABILITY) | (numbers > MOST_PROBABILITY)
    if is_outside.any():
        found = numbers[is_outside][0]
        raise ValueError(f"Voter {voter!r}: Probabilities must lie in [0, 1]; got {found:g}.")
    return numbers.clip(0, 1)


def sums_to_one(numbers: Array) -> bool:
    """Tell whether nearly every row, along the last axis, abstains or sums to about 1."""
    totals = numbers.sum(axis=-1)
    is_off = (totals > 0) & (np.abs(totals - 1) > _SUM_SLACK)
    return bool(is_off.mean() < 0.01 and not np.isnan(totals).all())


def holds_probabilities(cells: Array, coding: ClassCoding) -> bool:
    """Tell whether a column has more fractions than cells that could be no probability."""
    if cells.dtype.kind not in "fOU" or any(as_number(c) % 1 > 0 for c in coding.labels):
        return False
    numbers = read_numbers(cells)
    is_other = ~((numbers >= 0) & (numbers <= 1) | missing_cells(cells))
    return bool(np.count_nonzero((numbers > 0) & (numbers < 1)) > np.count_nonzero(is_other))


def one_probability(output: Output, coding: ClassCoding, in_fit: bool) -> Scores:
    """Read the probability of the second class. A label in its place is a sure vote."""
    first, second = coding.labels
    if output.columns and Vocabulary(coding.classes).code(output.columns[0]) == 0:
        raise ValueError(
            f"Its one column is named for the class {first!r}, but a single probability is that"
            f" of {second!r}. Give both columns."
        )
    cells = output.cells.reshape(-1)
    if cells.dtype.kind not in "biuf":
        codes = Vocabulary(coding.classes).encode(cells)
        is_label = np.isnan(read_numbers(cells)) & (codes >= 0) & (codes < 2)
        cells = np.where(is_label, codes, cells.astype(object))
    return Scores(_checked_numbers(cells[:, None], in_fit)[0][:, 0], np.array([1]))


def class_scores(
    output: Output, coding: ClassCoding, known: dict[str, Hashable], in_fit: bool
) -> Scores:
    """Read a column for each class. `known` has the label of each column that it had in `fit`."""
    numbers, is_unread = _checked_numbers(output.cells, in_fit)
    if is_unread.any():  # the rest of such a row is no vote without that cell
        numbers[is_unread] = np.nan

    fit_codes = np.empty(0, np.intp)
    if known:
        fit_codes = Vocabulary(coding.classes).encode(list(known.values())).astype(np.intp)
    names = [str(column) for column in output.columns or []]
    if names and sorted(names) == sorted(known):
        places = {name: place for place, name in enumerate(known)}
        return Scores(numbers, fit_codes[[places[name] for name in names]])

    pairing = _pair_anew(output, coding, list(known), fit_codes)
    if len(pairing.codes) < len(known) and not sums_to_one(numbers):
        lacking = [n for n, code in zip(known, fit_codes, strict=True) if code not in pairing.codes]
        raise ValueError(f"It lacks the columns {listed(lacking)}, which it had in fit.")
    if pairing.by == "position":
        coding.check_sorted("Its output")
        if known and (np.diff(fit_codes) < 0).any():
            raise ValueError(
                f"Its columns do not name the classes, and in fit they had the order"
                f" {listed(known)}, which is not that of classes_. Name them as in fit."
            )
    return Scores(numbers, pairing.codes)


def pair_in_fit(output: Output, coding: ClassCoding) -> Pairing:
    """Pair a table's columns with the classes. Where y holds codes, they count the sorted names."""
    names = output.columns
    n_classes = len(coding.classes)
    if names is None or pair_columns(names, coding.labels) is not None:
        return _pair_anew(output, coding, [], np.empty(0))
    vocabulary = Vocabulary(coding.classes)
    are_all_unknown = len(vocabulary.unknown(vocabulary.encode(names))) == n_classes == len(names)
    if not (are_all_unknown and are_codes(coding.labels, n_classes)) or coding.is_declared:
        raise unmatched_names(names, coding.labels, "its output")
    return Pairing(np.argsort(np.argsort([str(name) for name in names])), "sorting")


def further_classes(output: Output, coding: ClassCoding) -> list[Hashable]:
    """List the classes that y lacks, but that a table of probabilities has columns for."""
    width = output.cells.shape[1]
    if width <= len(coding.classes):
        return []
    if output.columns is None:
        holds_codes = coding.classes.dtype.kind in "iuf" and 0 in coding.classes
        if len(coding.classes) == 0 or (holds_codes and coding.classes.max() < width):
            return [code for code in range(width) if code not in coding.classes]
        return []
    vocabulary = Vocabulary(coding.classes)
    extras = vocabulary.unknown(vocabulary.encode(output.columns))
    has_all = len(extras) == width - len(coding.classes)
    return extras if has_all and sums_to_one(read_numbers(output.cells)) else []


def holds_tags(cells: Array, n_labels: int) -> bool:
    """Tell lists of tags from a number for each label."""
    if cells.ndim == 1 or cells.dtype.kind not in "OU":
        return holds_collections(cells) or cells.shape[1:] == (0,)
    if cells.shape[1] != n_labels:
        return True
    return bool(np.isnan(read_numbers(cells)).all()) and not missing_cells(cells).all()


def labels_of_outputs(outputs: list[Output]) -> LabelCoding:
    """Find the labels where there is no y: the voters' columns, or else all their tags."""
    tables = [output.cells for output in outputs if output.cells.ndim == 2]
    if widths := [cells.shape[1] for cells in tables if not holds_tags(cells, cells.shape[1])]:
        return LabelCoding(np.arange(widths[0]))
    vocabulary = Vocabulary([])
    _encode_tags(outputs, vocabulary)
    tags = sorted(vocabulary.usual_spellings(), key=lambda tag: (isinstance(tag, str), tag))
    if not tags:
        raise ValueError(
            "With no y, each voter must give a column for each label, or lists of tags." + _TAG_HINT
        )
    return LabelCoding(np.arange(len(tags)), tags)


def other_tags(outputs: list[Output], coding: LabelCoding) -> list[Hashable]:
    """List the tags that are no label."""
    vocabulary = Vocabulary(coding.labels)
    return vocabulary.unknown(_encode_tags(outputs, vocabulary))


def check_tag_names(
    outputs: list[Output], coding: LabelCoding, ignored: list[Hashable], in_fit: bool
) -> None:
    """Refuse a label that no list holds, beside a common tag that is neither label nor ignored."""
    vocabulary = Vocabulary([*coding.labels, *ignored])
    codes = _encode_tags(outputs, vocabulary)
    counts = np.bincount(codes[codes >= 0], minlength=vocabulary.n_classes)
    of_labels = counts[: len(coding.labels)]
    if of_labels.all() or not of_labels.any():
        return
    is_common = 2 * counts >= of_labels[of_labels > 0].min()
    is_telling = in_fit | (counts >= TELLING_ROWS)
    if unknown := vocabulary.unknown(np.flatnonzero(is_common & is_telling)):
        unused = [coding.labels[code] for code in np.flatnonzero(of_labels == 0)]
        raise ValueError(
            f"No voter gives the labels {listed(unused)} of y, and y lacks their tags"
            f" {listed(unknown)}. Spell both alike; or, if these are other labels, take the tags"
            " out of the lists."
        )


def tag_scores(cells: Array, coding: LabelCoding, in_fit: bool) -> Scores:
    """Read a list of tags for each row. A missing cell is no vote; an empty list is no tag."""
    is_gap = np.array([_is_gap(row) for row in cells])
    lists = [list(row) if isinstance(row, COLLECTIONS) else [row] for row in cells[~is_gap]]
    rows = np.flatnonzero(~is_gap).repeat([len(tags) for tags in lists])
    vocabulary = Vocabulary(coding.labels)
    codes = vocabulary.encode(as_cells([tag for tags in lists for tag in tags]))
    is_known = (codes >= 0) & (codes < len(coding.classes))
    if is_mostly_unknown(np.count_nonzero(~is_known), len(codes), len(cells), in_fit):
        expected = f"the labels, which the columns of y name, are {listed(coding.labels)}."
        refuse_spellings(vocabulary.unknown(codes), expected)

    values = np.zeros((len(cells), len(coding.classes)), np.float32)
    values[rows[is_known], codes[is_known]] = 1
    values[is_gap] = np.nan
    return Scores(values, coding.classes)


def label_scores(
    output: Output, coding: LabelCoding, known: dict[str, Hashable], in_fit: bool
) -> Scores:
    """Read a column for each label. `known` has the label of each column that it had in `fit`."""
    n_labels = len(coding.classes)
    cells = output.cells.reshape(len(output.cells), -1)
    if output.cells.ndim == 1 and missing_cells(cells).all():
        cells = np.full((len(cells), n_labels), np.nan)
    if cells.shape[1] != n_labels:
        raise ValueError(
            f"It has {cells.shape[1]} columns, but y has {n_labels} labels. Give each row a number"
            " for each label, or a list of its tags." + _TAG_HINT
        )
    numbers = _checked_numbers(cells, in_fit)[0]
    names = [str(column) for column in output.columns or []]
    if names and sorted(names) == sorted(known):
        return Scores(numbers, np.array([known[name] for name in names]))
    if output.columns:
        return Scores(numbers, coding.pair(output.columns, "its output").codes)
    return Scores(numbers, coding.classes)


def _pair_anew(output: Output, coding: ClassCoding, known: list[str], fit_codes: Array) -> Pairing:
    n_classes = len(coding.classes)
    if output.columns is None:
        if output.cells.shape[1] != n_classes:
            raise ValueError(
                f"It has {output.cells.shape[1]} columns, but y has {n_classes} classes."
                " If y lacks a class, list them all in classes."
            )
        return Pairing(np.arange(n_classes), "position")
    if (pairing := pair_columns(output.columns, coding.labels)) is not None:
        return pairing
    labels = known if len(known) == len(output.columns) else None
    if labels is None:
        raise unmatched_names(output.columns, coding.labels, "its output")
    return Pairing(fit_codes[pair_alike(output.columns, labels, "its output").codes], "affix")


def _checked_numbers(cells: Array, in_fit: bool) -> tuple[Array, Array]:
    """Read a table of numbers, and mark the rows with a cell that is none."""
    numbers = read_numbers(cells)
    if cells.dtype.kind in "biuf":
        return numbers, np.zeros(1, bool)
    is_given = ~missing_cells(cells)
    is_unread = np.isnan(numbers) & is_given
    n_unread = is_unread.any(axis=1).sum()
    if is_mostly_unknown(n_unread, is_given.any(axis=1).sum(), len(cells), in_fit):
        refuse_spellings(factorize(cells[is_unread])[0], "probabilities must be numbers.")
    return numbers, np.asarray(is_unread.any(axis=1))


def _encode_tags(outputs: list[Output], vocabulary: Vocabulary) -> Array:
    rows = (row for output in outputs for row in output.cells if isinstance(row, COLLECTIONS))
    return vocabulary.encode([tag for row in rows for tag in row])


def _is_gap(row: object) -> bool:
    """Recognise a missing cell, also where it has been spread over a row of a table."""
    if isinstance(row, np.ndarray):
        return len(row) > 0 and all(map(is_missing, row))
    return is_missing(row)
