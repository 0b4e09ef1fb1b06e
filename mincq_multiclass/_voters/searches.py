"""Candidates of a hyper-parameter search, as unfitted voters."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, ParameterSampler

from .._validation import is_integer
from .adapter import FitParams
from .cache_keys import cache_key


def is_search(model: object) -> bool:
    """Recognise a search by its attributes, as importing the halving ones switches them on."""
    has_candidates = hasattr(model, "param_grid") or hasattr(model, "param_distributions")
    return has_candidates and hasattr(model, "estimator")


def candidates_of(search: Any) -> list[tuple[str, Any]]:
    settings = (
        _tried(search) if hasattr(search, "cv_results_") else dict(enumerate(_planned(search)))
    )
    voters = []
    for number, params in settings.items():
        own = clone(_at_full_size(search, params), safe=False)
        voters.append((f"candidate_{number}", clone(search.estimator).set_params(**own)))
    return voters


def _planned(search: Any) -> list[FitParams]:
    if hasattr(search, "param_grid"):
        return list(ParameterGrid(search.param_grid))
    count = search.n_iter if hasattr(search, "n_iter") else search.n_candidates
    if not is_integer(count):
        if not (is_integer(search.max_resources) and is_integer(search.min_resources)):
            raise ValueError(
                "With n_candidates='exhaust' the number of candidates depends on the data. Set"
                " n_candidates to a number, or fit the search first."
            )
        count = search.max_resources // search.min_resources
    random_state = deepcopy(search.random_state)  # drawing must not change the user's search
    return list(ParameterSampler(search.param_distributions, count, random_state=random_state))


def _tried(search: Any) -> dict[int, FitParams]:
    """Return the candidates that never failed, by number, and each only once."""
    results = search.cv_results_
    scores = np.array([results[key] for key in results if key.startswith("mean_test_")])
    # A candidate that is never scored has failed too, whatever `error_score` stands in.
    failed = np.isnan(scores).all(axis=0) | (results["mean_score_time"] == 0)
    keys = [cache_key(_at_full_size(search, params)) for params in results["params"]]
    failed_keys = {keys[i] for i in np.flatnonzero(failed).tolist()} - {None}
    first_round = np.flatnonzero(np.equal(results.get("iter", np.zeros(len(failed))), 0)).tolist()
    return {
        i: results["params"][i] for i in first_round if not failed[i] and keys[i] not in failed_keys
    }


def _at_full_size(search: Any, params: FitParams) -> FitParams:
    """Set the parameter that a halving search rations, such as the number of trees, in full."""
    resource = getattr(search, "resource", "n_samples")
    return params if resource == "n_samples" else params | {resource: search.max_resources}
