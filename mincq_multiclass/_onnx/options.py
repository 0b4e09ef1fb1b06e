"""skl2onnx's `options`, for a graph whose outputs must be those of `predict` and `predict_proba`.

Their keys are either all text, such as "nocl" and "step__nocl", or all ids and types of models.
"""

from typing import Any

from .._voters.voter import final_step
from .._warnings import warn

# With these on, the second output is no array of probabilities.
_TURNED_OFF = "zipmap", "raw_scores"


def for_checking(given: dict[Any, Any] | None, model: Any, converted: Any) -> tuple[Any, bool]:
    """Make the options for `converted`, which is the model thawed, and tell if `nocl` is on."""
    last = final_step(model)
    own_keys = {id(model), id(converted), id(last), type(model), type(last)}
    own: dict[str, Any] = {}
    others: dict[Any, dict[str, Any]] = {}
    for key, value in (given or {}).items():
        if key in own_keys:
            own |= value
        elif isinstance(key, str):
            *path, option = key.split("__")
            if isinstance(value, dict):
                path, settings = [*path, option], value
            else:
                settings = {option: value}
            part = _named_part(model, path)
            if id(part) in own_keys or final_step(part) is last:
                own |= settings
            else:
                others[id(part)] = others.get(id(part), {}) | settings
        else:
            others[key] = dict(value)
    if overridden := [option for option in _TURNED_OFF if own.pop(option, False)]:
        warn(
            f"export_onnx gives an array of probabilities, so it has turned off {overridden}. To"
            " have them, call register_onnx_converter() and skl2onnx.to_onnx."
        )
    own["zipmap"] = False
    return others | {id(converted): own, id(last): dict(own)}, bool(own.get("nocl"))


def _named_part(model: Any, path: list[str]) -> Any:
    if not path:
        return model
    name = "__".join(path)
    parts = model.get_params()
    if name not in parts:
        raise ValueError(f"options names {name!r}, which is no part of the model.")
    return parts[name]
