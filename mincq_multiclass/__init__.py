"""Voting ensembles that learn their weights by minimising a C-bound, and bound their risk."""

from ._display_margins import MarginDisplay
from ._display_weights import WeightsDisplay
from ._estimator_multiclass import MinCqMulticlassClassifier
from ._estimator_multilabel import MinCqMultiLabelClassifier
from ._estimator_scorer import cbound_scorer
from ._pool_members import voters_from
from ._program_weights import learn_weights
from ._theory_bounds import cbounds
from ._warnings import VacuousBoundWarning

__version__ = "0.1.0"

__all__ = [
    "MarginDisplay",
    "MinCqMultiLabelClassifier",
    "MinCqMulticlassClassifier",
    "VacuousBoundWarning",
    "WeightsDisplay",
    "cbound_scorer",
    "cbounds",
    "learn_weights",
    "voters_from",
]
