"""Finding the settings of a voter that name labels, whose meaning codes would change."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from .._typing import Array

# These are always written with labels here, so a voter that has one never gets codes.
_ALWAYS = {"class_weight", "constant"}
_LABELS = re.compile(
    r"(.*_)?(pos|neg|positive|negative|target|minority|majority)_(label|class)"
    r"|labels|classes|class_(names|labels|order)|y_val(id|idation)?|eval_y"
)
_DATA_SETS = {"eval_set", "validation_data"}
_IN_SCORER = re.compile(r"\b(pos_label|labels)=")


def param_naming_labels(model: Any, fit_params: dict[str, Any], labels: Array) -> str | None:
    """Name a parameter that would mean something else if the labels became codes."""
    for name, values in _named_values([model, fit_params]):
        if name in _ALWAYS or values is None:
            return name
        codes = {label: code for code, label in enumerate(labels.tolist())}
        if any(codes.get(value, value) != value for value in values):
            return name
    return None


def _named_values(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Yield parameters with what may be labels in them: at any depth, a search's grid included.

    None stands for labels that cannot be read.
    """
    name = key.rpartition("__")[2]
    if value is None or isinstance(value, type | FrozenEstimator):
        return
    if name in _DATA_SETS:
        for pair in value if isinstance(value, list) else [value]:
            yield name, np.unique(pair[1]) if isinstance(pair, list | tuple) else None
    elif name == "constant" or _LABELS.fullmatch(name):
        yield name, np.ravel(value).tolist()
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _named_values(item, key)
    elif isinstance(value, Mapping):
        if name:  # such as class_weight, or a sampler's sampling_strategy
            yield name, value.keys()
        for inner_key, item in value.items():
            yield from _named_values(item, str(inner_key))
    elif hasattr(value, "get_params"):
        yield from _named_values(value.get_params(deep=False))
    elif type(value).__module__.startswith("sklearn.metrics") and _IN_SCORER.search(repr(value)):
        yield name, None
