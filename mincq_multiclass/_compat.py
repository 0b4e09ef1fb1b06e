"""What saved models need from later releases: their module names, and their state brought up."""

import sys
from importlib import import_module
from typing import Any

import numpy as np

from ._chunks import spread

# The format of a classifier's state: release 0.1.0 has 1, 0.2.0 has 2, and so on.
FORMAT = 5

# Pickles name the module of each class and function. These are the names that have moved.
_MOVED = {
    "_display_margins": "_plot.margins",
    "_display_weights": "_plot.weights",
    "_estimator_multiclass": "_estimators.multiclass",
    "_estimator_multilabel": "_estimators.multilabel",
    "_estimator_scorer": "_estimators.scorer",
    "_learning": "_weights",
    "_learning.learner": "_weights.learner",
    "_learning.weights": "_weights.weights",
    "_pool": "_voters",
    "_pool.ensembles": "_voters.ensembles",
    "_pool.label_groups": "_voters.label_groups",
    "_pool_label_groups": "_voters.label_groups",
    "_pool_members": "_voters.ensembles",
    "_program_weights": "_weights.weights",
    "_theory": "_bounds",
    "_theory.bounds": "_bounds.cbounds",
    "_theory.certificates": "_certify.certificates",
    "_theory_bounds": "_bounds.cbounds",
    "_theory_certificates": "_certify.certificates",
}


def alias_moved_modules() -> None:
    for old, new in _MOVED.items():
        sys.modules[f"{__package__}.{old}"] = import_module(f"{__package__}.{new}")


def _pop_format(state: dict[str, Any]) -> int:
    saved: int = state.pop("_format", 1)
    if saved > FORMAT:
        raise ValueError(
            f"This model has format {saved}, from a later release of mincq_multiclass. This one"
            f" reads formats up to {FORMAT}; upgrade it."
        )
    return saved


def migrate(state: dict[str, Any], multilabel: bool) -> dict[str, Any]:
    """Bring a classifier's saved state up to the current format."""
    state = dict(state)
    saved = _pop_format(state)
    if saved == 1:
        state = _from_format_1(state)
    if saved <= 2:
        state = _from_format_2(state)
    if saved <= 3:
        state = _from_format_3(state)
        added = _multilabel_additions(state) if multilabel else _multiclass_additions(state)
        state = added | state
    if saved <= 4:
        state = _with_calibrations_as_terms(_from_format_4(state))
    return state


def migrate_answers(state: dict[str, Any]) -> dict[str, Any]:
    """Bring the saved state of an ensemble of free-text answers up to the current format."""
    state = dict(state)
    if _pop_format(state) <= 4 and "weights_" in state:
        state["_normalize"] = state["normalize"]
        state["_reliable"] = np.zeros_like(state["_reliable"])  # it had no rule for outages
        state["voter_results_"] = _results_of_format_4(state["voter_results_"])
        state["_layout"] = _layout_of_format_4(state["_layout"]) | {"tuple_answers": True}
        state["_seen"] = {name: state["_seen"][name] for name in ("labelled", "unlabelled")}
    return state


def migrate_wrapper(state: dict[str, Any]) -> dict[str, Any]:
    """Bring the saved state of certified thresholds or of a cascade up to the current format."""
    state = dict(state)
    saved = _pop_format(state)
    if saved <= 3 and "recall_thresholds_" in state:
        state.setdefault("_recall_is_tied", np.zeros(len(state["classes_"]), dtype=bool))
    if saved <= 3 and "_plan" in state:
        state["_plan"] = {"reliable": None} | state["_plan"]
    if saved <= 4:
        state["assume_fresh"] = False
        state = _with_calibrations_as_terms(state)
    if saved <= 4 and "_label_names" in state:
        names = state.pop("_label_names") or _label_names_of(state["_model"])
        state["_coding"] = {"names": names} if state["certificate_"].multilabel else {}
    return state


def migrate_weights_display(state: dict[str, Any]) -> dict[str, Any]:
    """Add what the first release's `WeightsDisplay` lacked."""
    return {"trust": None, "classes": None} | state


def _label_names_of(model: Any) -> list[Any] | None:
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    names = getattr(last, "label_names_in_", None)
    return None if names is None else names.tolist()


def _from_format_4(state: dict[str, Any]) -> dict[str, Any]:
    if "weights_" not in state:
        return state
    decision = state.get("decision")
    state["_metric"] = decision if isinstance(decision, str) else None
    if state["_seen"]:
        state["_fingerprint"] = None
    lacking = {
        "all_votes": False,
        "ids": None,
        "rounded": None,
        "label_digest": None,
        "unlabelled": None,
    }
    state["_seen"] = lacking | (state["_seen"] or _no_seen_rows(len(state["_prior"])))

    state["voter_results_"] = _results_of_format_4(state["voter_results_"])
    state["_prior_from_votes"] = False
    calibration = state["_calibration"]
    is_classwise = calibration is not None and calibration.get("trust") is not None
    state["calibration_"] = calibration and ("classwise" if is_classwise else "temperature")

    names = state.pop("_label_names")
    is_declared = state.pop("_declared") is not None
    if state["_layout"]:
        names = names or state["_layout"].get("labels")
        state["_layout"] = _layout_of_format_4(state["_layout"])
    is_multilabel = "thresholds_" in state
    state["_coding"] = {"names": names} if is_multilabel else {"is_declared": is_declared}
    return state


def _results_of_format_4(results: dict[str, Any]) -> dict[str, Any]:
    added = ["risk_low", "risk_high", "estimated_risk", "n_votes", "n_labelled"]
    return results | {title: np.full(len(results["name"]), np.nan) for title in added}


def _no_seen_rows(n_voters: int) -> dict[str, Any]:
    """Make the guard's record for format 1, which kept only one fingerprint of all the rows."""
    return {
        "hashes": np.empty(0, np.uint32),
        "came_fitted": np.zeros(n_voters, bool),
        "errors": np.full(n_voters, np.nan),
        "n_voted": 0,
        "learned": True,
    }


def _layout_of_format_4(layout: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in layout.items() if name != "labels"}


def _multiclass_additions(state: dict[str, Any]) -> dict[str, Any]:
    """Fill in what only the multiclass classifier has gained since the first release."""
    added: dict[str, Any] = {"class_weight": None, "decision": None, "classes": None}
    if "weights_" in state:
        added |= {"cost_matrix_": None, "_classes_from_y": _may_be_of_stored_labels(state)}
    return added


def _multilabel_additions(state: dict[str, Any]) -> dict[str, Any]:
    added: dict[str, Any] = {"threshold": 0.5, "min_labels": 0}
    if "weights_" in state:
        added |= {"thresholds_": np.full(len(state["classes_"]), 0.5), "_classes_from_y": False}
    return added


def _from_format_3(state: dict[str, Any]) -> dict[str, Any]:
    if "weights_" not in state:
        return state
    state["_declared"] = None
    # These arrays were for the voters that `predict` called, and are now for all of them.
    calibration = state["_calibration"]
    classwise = calibration is not None and calibration.get("trust") is not None
    is_called = state["_prior"] if classwise else list(state["named_weights_"].values())
    if calibration:
        by_voter = _for_all_voters(calibration, is_called, "reliable", False)
        state["_calibration"] = _for_all_voters(by_voter, is_called, "trust", 0, axis=1)
    if state["_seen"]:
        by_voter = _for_all_voters(state["_seen"], is_called, "came_fitted", False)
        state["_seen"] = _for_all_voters(by_voter, is_called, "errors", np.nan)
    return state


def _for_all_voters(
    fields: dict[str, Any], is_called: Any, name: str, fill: float, axis: int = 0
) -> dict[str, Any]:
    values = fields.get(name)
    if values is None:
        return fields
    places = np.flatnonzero(is_called)
    if len(places) != values.shape[axis]:  # it was pruned after a change to `weights_`
        places = places[:0]
        values = values.take(places, axis)
    return fields | {name: spread(values, places, len(is_called), fill, axis)}


def _may_be_of_stored_labels(state: dict[str, Any]) -> bool:
    layout = state["_layout"]
    if layout is None or layout["columns"] or layout["probabilities"] == layout["names"]:
        return False
    # `voting="soft"` hides whether the votes were labels.
    return state["voting"] == "soft" or not state["_soft"]


def _from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    state["race"] = False
    if "weights_" not in state:
        return state
    layout = state["_layout"] or {}
    if names := state["_label_names"] or layout.get("labels"):
        state["label_names_in_"] = np.fromiter(names, object)
    if calibration := state["_calibration"]:
        state["_calibration"] = calibration | {"t": np.append(calibration["t"], 0)}
    unknown = np.full(len(state["voter_results_"]["name"]), np.nan)
    state["voter_results_"] = state["voter_results_"] | {"coverage": unknown, "n_folds": unknown}
    return state


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    added: dict[str, Any] = {"calibration": None, "max_voters": None}
    if "weights_" not in state:
        return added | state
    weighed = np.flatnonzero(state["_prior"])
    added |= dict.fromkeys(["_calibration", "_class_weights", "_label_names", "_layout", "_seen"])
    added |= {"_min_labels": 0, "_pool_size": len(weighed), "_n_chosen": len(weighed)}
    added["voter_results_"] = {
        "name": np.array(list(state["named_weights_"]), dtype=object)[weighed],
        "weight": state["weights_"][weighed],
        "risk": np.full(len(weighed), np.nan),
        "closest": np.full(len(weighed), None),
        "correlation": np.full(len(weighed), np.nan),
    }
    return added | state


def _with_calibrations_as_terms(state: dict[str, Any]) -> dict[str, Any]:
    """Rewrite the calibration of a vote, or those of a cascade's stages, saved in format 4."""
    if old := state.get("_calibration"):
        equal_share = 0.5 if "thresholds_" in state else 1 / len(state["classes_"])
        return state | {"_calibration": _as_terms(old, len(state["_prior"]), equal_share)}
    plan = state.get("_plan")
    if not (plan and plan["stages"]):
        return state
    stages = []
    for stage in plan["stages"]:
        new = _as_terms(stage["calibration"], len(stage["weights"]), 1 / len(state["classes_"]))
        stages.append(stage | {"calibration": new})
    return state | {"_plan": plan | {"stages": stages}}


def _as_terms(old: dict[str, Any], n_voters: int, equal_share: float) -> dict[str, Any]:
    """Build a calibration's list of terms from the optional fields that it had up to format 4."""
    old = {name: value for name, value in old.items() if value is not None}
    frequencies = old.get("frequencies", np.array([equal_share]))
    stretch = {"presence": old.get("presence", 1.0)}
    shared: list[tuple[str, dict[str, Any]]] = [
        ("VoteShare", stretch),
        ("VoteLog", {"scale": 1e3}),
    ]
    if "mean_votes" in old:
        counted = {"mean_votes": old["mean_votes"]}
        expected = frequencies if old["centres_count"] else None
        shared.append(("PlainCount", counted | {"frequencies": expected}))
        if "log_chances" in old:
            confusions = {"log_chances": old["log_chances"], "totals": old["totals"]}
            shared.append(("ConfusionEvidence", counted | confusions))
    else:
        shared.append(("VoteLog", {"scale": 1e12}))
    terms = [
        (kind, fields | {"coef": np.array([coef])})
        for (kind, fields), coef in zip(shared, old["t"], strict=True)
    ]
    if "trust" in old:
        silence = np.outer(~old["hard"], frequencies) if "hard" in old else None
        trust = {"coef": old["trust"].transpose(2, 0, 1), "silence": silence}
        terms += [("VoterTrust", trust), ("Intercept", {"coef": old["b"]})]
    if "M" in old:
        terms.append(("ClassMixing", stretch | {"coef": old["M"].T}))
    absences = {
        "reliable": old.get("reliable", np.zeros(n_voters, bool)),
        "late": old.get("late", np.zeros(n_voters, bool)),
        "silent_vote": frequencies if "presence" in old else np.array([equal_share]),
        "fallback_vote": frequencies,
        "gamma": old.get("gamma", 0.0),
    }
    return {"terms": terms, "absences": absences}
