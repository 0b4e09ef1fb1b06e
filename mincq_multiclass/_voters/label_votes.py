"""Reading the output of any multi-label classifier as votes that each label is present."""

from typing import Any

import numpy as np

from .._io.names import Names, in_label_order, pair_alike
from .._io.numbers import as_numbers, check_indicators
from .._table.shares import checked_label_votes, normalise
from .._typing import Array
from .voter import final_step


def label_votes(model: Any, X: Any, n_labels: int, soft: bool, names: Names | None = None) -> Array:
    """Read the model's vote that each label is present, (n, L): floats if soft, else booleans."""
    if soft and hasattr(model, "predict_proba"):
        votes = checked_label_votes(_presence(model, X, n_labels, names))
    else:
        output = in_label_order(model.predict(X), names, _owner(model))
        predicted = as_numbers(output, "The output of predict")
        votes = _with_columns(predicted, n_labels, "predict")
        votes = check_indicators(votes, "The output of predict")
    if (order := own_label_order(model, names)) is not None:
        votes = votes[:, order]
    return votes.astype(np.float64, copy=False) if soft else votes


def own_label_names(model: Any) -> Names | None:
    """Return label names from the `fit` of a vote, or of certified thresholds around one."""
    last = final_step(model)
    own = getattr(last, "label_names_in_", None)
    if own is None:
        own = getattr(last, "_coding", {}).get("names")  # where certified thresholds keep them
    return None if own is None else np.asarray(own, dtype=object).tolist()


def own_label_order(model: Any, names: Names | None) -> Array | None:
    """Find where each label stands, (L,), in the output of a model that orders them otherwise."""
    own = own_label_names(model)
    if own is None or names is None or own == list(names):
        return None
    return np.argsort(pair_alike(own, names, _owner(model)).codes)


def _owner(model: Any) -> str:
    return f"the output of {type(model).__name__}"


def _label_table(model: Any, table: Any, label: int, name: str) -> Array:
    """Read one label's probabilities of absent and present, in the model's order of classes."""
    classes = getattr(model, "classes_", None)
    own = [0, 1]
    if isinstance(classes, list) and label < len(classes) and np.shape(classes[label]) == (2,):
        own = np.asarray(classes[label]).tolist()
    return as_numbers(in_label_order(table, own, _owner(model)), name)


def _with_columns(output: Array, n_labels: int, method: str) -> Array:
    output = output[:, None] if output.ndim == 1 and n_labels == 1 else output
    if output.shape[1:] != (n_labels,):
        raise ValueError(
            f"{method} must give one column for each of the {n_labels} labels;"
            f" got shape {output.shape}."
        )
    return output


def _presence(model: Any, X: Any, n_labels: int, names: Names | None) -> Array:
    """Read predict_proba by the layout of its output, since tags do not tell it reliably."""
    name = "The output of predict_proba"
    output = in_label_order(model.predict_proba(X), names, _owner(model))
    classes = getattr(model, "classes_", None)
    if isinstance(output, list | tuple | np.ndarray) and np.ndim(output[0]) == 2:
        tables = [_label_table(model, table, j, name) for j, table in enumerate(output)]
    else:
        table = as_numbers(output, name)
        # For one label, a column of ones may mean "present", or "the only class that I know".
        if n_labels > 1 or (table.shape[1:] in {(), (1,)} and (table != 1).any()):
            return _with_columns(table, n_labels, "predict_proba")
        tables = [table.reshape(len(table), -1)]
        classes = [classes]
    if len(tables) != n_labels or any(table.shape[1] > 2 for table in tables):
        raise ValueError(
            f"predict_proba must give two classes for each of the {n_labels} labels;"
            f" got shapes {[table.shape for table in tables]}."
        )
    if not isinstance(classes, list) or len(classes) != n_labels:
        classes = [None] * n_labels
    votes = np.empty((len(tables[0]), n_labels))
    if any(table.shape[1] == 1 for table in tables):
        votes[:] = label_votes(model, X, n_labels, soft=False)
    for label, (table, own) in enumerate(zip(tables, classes, strict=True)):
        if table.shape[1] == 2:
            present = np.argmax(own) if np.shape(own) == (2,) else 1
            votes[:, label] = normalise(table)[:, present]
    return votes
