"""Voting ensembles that learn their weights by minimising a C-bound, and bound their risk."""

from ._program_weights import learn_weights
from ._theory_bounds import cbounds
from ._warnings import VacuousBoundWarning

__version__ = "0.1.0"

__all__ = [
    "VacuousBoundWarning",
    "cbounds",
    "learn_weights",
]
