"""What saved models need from later releases: their module names, and their state brought up."""

import sys
from importlib import import_module

# Pickles name the module of each class and function. These are the names of release 0.1.0.
_MOVED = {
    "_display_margins": "_plot.margins",
    "_display_weights": "_plot.weights",
    "_estimator_multiclass": "_estimators.multiclass",
    "_estimator_multilabel": "_estimators.multilabel",
    "_estimator_scorer": "_estimators.scorer",
    "_pool_label_groups": "_pool.label_groups",
    "_pool_members": "_pool.ensembles",
    "_program_weights": "_learning.weights",
    "_theory_bounds": "_theory.bounds",
    "_theory_certificates": "_theory.certificates",
}


def alias_moved_modules() -> None:
    for old, new in _MOVED.items():
        sys.modules[f"{__package__}.{old}"] = import_module(f"{__package__}.{new}")
