"""Voting ensembles that learn their weights by minimising a C-bound, and bound their risk."""

from ._bounds.cbounds import MulticlassBounds, MultiLabelBounds, cbounds
from ._certify.certificates import Certificate
from ._compat import alias_moved_modules as _alias_moved_modules
from ._estimators.answers import MinCqAnswerEnsemble
from ._estimators.cascade import CascadeClassifier
from ._estimators.certified_threshold import CertifiedThresholdClassifier
from ._estimators.multiclass import MinCqMulticlassClassifier
from ._estimators.multilabel import MinCqMultiLabelClassifier
from ._estimators.prevalence import Prevalence, estimate_prevalence
from ._estimators.scorer import cbound_scorer
from ._io.long import LongTable
from ._onnx.export import export_onnx
from ._onnx.registration import register_onnx_converter
from ._plot.coverage import CoverageDisplay
from ._plot.margins import MarginDisplay
from ._plot.weights import WeightsDisplay
from ._voters.ensembles import voters_from
from ._warnings import VacuousBoundWarning
from ._weights.weights import LearnedWeights, learn_weights

__version__ = "0.5.0"

__all__ = [
    "CascadeClassifier",
    "Certificate",
    "CertifiedThresholdClassifier",
    "CoverageDisplay",
    "LearnedWeights",
    "LongTable",
    "MarginDisplay",
    "MinCqAnswerEnsemble",
    "MinCqMultiLabelClassifier",
    "MinCqMulticlassClassifier",
    "MultiLabelBounds",
    "MulticlassBounds",
    "Prevalence",
    "VacuousBoundWarning",
    "WeightsDisplay",
    "cbound_scorer",
    "cbounds",
    "estimate_prevalence",
    "export_onnx",
    "learn_weights",
    "register_onnx_converter",
    "voters_from",
]

_alias_moved_modules()
