"""What each voter's stored output means. `fit` decides, and the layout keeps its decisions."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from .._warnings import warn
from .adapter import VoterAdapter
from .labels import are_codes_for, find_codes, is_missing, type_of, with_extra_labels
from .multilabel import positions
from .stored_input import Output, Predictions
from .voters import blame


class Stored(NamedTuple):
    """One voter's output, matched to the classes."""

    values: Array  # class codes (n,), −1 for no answer; or probabilities (n,) or (n, columns)
    targets: Array | None = None  # for probabilities, each column's class or label; (n,) has [1]


def learn_layout(
    predictions: Predictions, outputs: list[Output], adapter: VoterAdapter
) -> tuple[VoterAdapter, dict[str, Any]]:
    """Return the adapter with the classes that the outputs add, and the layout, in plain types."""
    names = predictions.names
    layout: dict[str, Any] = {"names": names, "named": predictions.named}
    layout |= {"probabilities": [], "columns": {}}
    if adapter.multilabel:
        # Where y has no names, the first voter's fix the order of the labels.
        labels = adapter.label_names or next((o.columns for o in outputs if o.columns), None)
        return adapter, layout | {"labels": labels}
    classes, extras = adapter.classes, []
    tables = {name: o for name, o in zip(names, outputs, strict=True) if o.values.shape[1:] > (1,)}
    for name, output in tables.items():
        with blame(name):
            labels = _column_labels(name, output, classes)
        if labels is not None and output.columns:
            layout["columns"][name] = dict(zip(map(str, output.columns), labels, strict=True))
            extras += labels
    classes = with_extra_labels(classes, extras)
    width = max(
        (o.values.shape[1] for n, o in tables.items() if n not in layout["columns"]), default=0
    )
    if classes.dtype.kind in "iu" and classes[0] == 0 and classes[-1] < width:
        classes = np.arange(width).astype(classes.dtype)  # y holds codes, and lacks some class
    vectors = {name: o.values for name, o in zip(names, outputs, strict=True) if name not in tables}
    if len(classes) == 2 and any(map(_has_fractions, vectors.values())):
        layout["probabilities"] = [
            name for name, values in vectors.items() if not _only_labels(values, classes)
        ]
    return replace(adapter, classes=classes), layout


def find_voters(predictions: Predictions, layout: dict[str, Any], wanted: list[str]) -> list[int]:
    """Where the wanted voters stand in X: by name if it and `fit`'s X have names, else in order."""
    names = predictions.names
    if not (predictions.named and (layout["named"] or set(wanted) <= set(names))):
        if len(names) != len(layout["names"]):
            raise ValueError(
                f"X has {len(names)} voters, but fit had {len(layout['names'])}. Voters are matched"
                " by position unless both have names."
            )
        if layout["named"]:
            warn("X does not name its voters, as it did in fit. They are matched by position.")
        names = layout["names"]
    place = {name: j for j, name in enumerate(names)}
    if missing := [name for name in wanted if name not in place]:
        raise ValueError(f"The voters {missing[:10]} are needed, but X has only {names[:10]}.")
    return [place[name] for name in wanted]


def match(name: str, output: Output, adapter: VoterAdapter, layout: dict[str, Any]) -> Stored:
    values, columns, n_outputs = *output, len(adapter.classes)
    if adapter.multilabel:
        values = values.reshape(len(values), -1)
        _check_width(values, n_outputs, "labels")
        if columns and layout["labels"]:
            return Stored(values, np.argsort(positions(layout["labels"], columns, "its output")))
        return Stored(values, np.arange(n_outputs))
    if values.shape[1:] <= (1,):
        return _match_vector(name, values.reshape(-1), columns, adapter.classes, layout)
    known = layout["columns"].get(name, {})
    labels: list[Any] | None
    if columns and sorted(map(str, columns)) == sorted(known):
        labels = [known[str(column)] for column in columns]
    else:
        labels = _column_labels(name, output, adapter.classes)
    if labels is None:
        if columns and known:
            positions(known, columns, "its output")
        _check_width(values, n_outputs, "classes")
        return Stored(values, np.arange(n_outputs))
    targets = find_codes(adapter.classes, np.array(labels, dtype=object))
    if (targets < 0).any():
        raise ValueError(
            f"Its columns {columns} are not all among the classes {adapter.classes.tolist()}."
        )
    return Stored(values, targets)


def _match_vector(
    name: str, values: Array, columns: list[Any] | None, classes: Array, layout: dict[str, Any]
) -> Stored:
    if name in layout["probabilities"]:
        if columns and str(columns[0]) == str(classes[0]):
            raise ValueError(
                f"Its one column is named for the class {columns[0]!r}, but a single probability is"
                f" that of {classes.tolist()[1]!r}. Give both columns."
            )
        return Stored(values, np.array([1]))
    if _has_fractions(values):
        raise ValueError(
            "It holds fractions where labels are expected. One probability a row serves only two"
            " classes, and only if fit saw probabilities too; otherwise give a column per class."
        )
    return Stored(find_codes(classes, values).astype(np.min_scalar_type(-len(classes))))


def stray_answers(output: Output, stored: Stored) -> list[Any]:
    """The distinct answers that are neither missing nor a label."""
    if stored.targets is not None:
        return []
    unread = output.values.reshape(-1)[stored.values < 0]
    unread = unread[~np.isnan(unread)] if unread.dtype.kind in "fmM" else unread
    return [answer for answer in dict.fromkeys(unread.tolist()) if not is_missing(answer)]


def no_answer_error(name: str, strays: list[Any], classes: Array) -> ValueError:
    found = "all its votes are missing"
    if strays:
        found = (
            f"it gives {type_of(np.array(strays[:1]))} such as {strays[:3]}, and the labels of y"
            f" are {type_of(classes)} such as {classes[:3].tolist()}"
        )
    return ValueError(f"Voter {name!r} has no valid answer: {found}.")


def _column_labels(name: str, output: Output, classes: Array) -> list[Any] | None:
    """The label that each named column stands for; None if the columns have no names."""
    columns = output.columns
    if columns is None:
        return None
    own = np.array(columns, dtype=object)
    if type_of(classes) == "numbers":  # a CSV file turns the names into text
        own = np.array([_as_number(column) for column in columns], dtype=object)
    if len(set(own)) < len(own):
        raise ValueError(f"Its columns {columns} are not unique.")
    codes = find_codes(classes, own)
    if (codes < 0).any() and type_of(classes) == "text":
        codes = find_codes(classes, np.array(list(map(str, columns)), dtype=object))
    if (codes >= 0).all():
        return classes[codes].tolist()
    if len(set(map(type, own))) == 1 and are_codes_for(np.array(own.tolist()), classes, name):
        return classes[own.astype(int)].tolist()
    if (codes < 0).all():
        return _labels_in_names(columns, classes)
    if len(set(codes[codes >= 0])) < len(classes) or any(
        type_of(np.array([label])) != type_of(classes) for label in own[codes < 0]
    ):
        raise ValueError(
            f"Its columns {own[codes < 0].tolist()} are none of the classes"
            f" {classes[:20].tolist()}."
        )
    return own.tolist()  # every class of y, and some more


def _labels_in_names(columns: list[Any], classes: Array) -> list[Any]:
    """Read names such as "proba_cat" by their labels, and others in the order of the classes."""
    if len(columns) != len(classes):
        raise ValueError(
            f"Its {len(columns)} columns {columns[:20]} name none of the {len(classes)} classes"
            f" {classes[:20].tolist()}."
        )
    labels = classes.tolist()
    longest_first = sorted(labels, key=lambda label: -len(str(label)))
    for holds in str.endswith, str.startswith:
        found = [
            next((c for c in longest_first if holds(str(name), str(c))), None) for name in columns
        ]
        if set(found) == set(labels):
            return found
    return labels


def _as_number(name: Any) -> Any:
    try:
        number = {"True": 1, "False": 0}[name] if name in ("True", "False") else float(name)
    except (TypeError, ValueError):
        return name
    return int(number) if isinstance(name, str) and float(number).is_integer() else name


def _check_width(values: Array, n_outputs: int, unit: str) -> None:
    if values.shape[1] != n_outputs:
        hint = " If y lacks a class, name the columns." * (unit == "classes")
        raise ValueError(f"It has {values.shape[1]} columns, but y has {n_outputs} {unit}.{hint}")


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((np.floor(values) < values).any())


def _only_labels(values: Array, classes: Array) -> bool:
    """Whether a voter among those that give probabilities gives labels instead."""
    if values.dtype.kind not in "biuf":
        return True
    given = values[values == values]
    is_label = find_codes(classes, given) >= 0
    return not _has_fractions(given) and bool((is_label & ((given < 0) | (given > 1))).any())
