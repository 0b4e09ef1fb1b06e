"""Telling skl2onnx about this package's classifiers."""

from importlib import import_module
from typing import Any, NoReturn

from .._estimators.answers import MinCqAnswerEnsemble
from .._estimators.cascade import CascadeClassifier
from .._estimators.certified_threshold import CertifiedThresholdClassifier
from .._estimators.multiclass import MinCqMulticlassClassifier
from .._estimators.multilabel import MinCqMultiLabelClassifier


def register_onnx_converter() -> None:
    """Let `skl2onnx.to_onnx` export a vote of either kind, alone or in a pipeline.

    Prefer `export_onnx`, which also checks the graph: skl2onnx converts some voters wrongly.

    The graph holds the voters that `predict` calls, each made by its own registered converter, and
    then the whole rule. A multiclass vote takes skl2onnx's options `zipmap`, `nocl`,
    `output_class_labels` and `raw_scores`; a multi-label one always gives two matrices. Voters in
    ONNX work in float32, so near-ties may fall otherwise than in Python. It needs the `onnx` extra.

    Examples
    --------
    >>> from skl2onnx import to_onnx
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from mincq_multiclass import MinCqMulticlassClassifier, register_onnx_converter
    >>> X, y = load_iris(return_X_y=True)
    >>> vote = MinCqMulticlassClassifier([("bayes", GaussianNB())], voting="soft").fit(X, y)
    >>> register_onnx_converter()
    >>> exported = to_onnx(vote, X[:1].astype("float32"), options={"zipmap": False})
    >>> [output.name for output in exported.graph.output]
    ['label', 'probabilities']
    """
    require("skl2onnx")
    from skl2onnx import update_registered_converter, update_registered_parser

    from .converter import LoneVoter, convert, declare_outputs, set_output_types

    # A pipeline hands `zipmap` to its last step, so even a graph with no use for it must take it.
    ignored = {"zipmap": [True, False, "columns"], "nocl": [False, True], "raw_scores": [False]}
    multiclass = ignored | {"raw_scores": [False, True], "output_class_labels": [False, True]}
    for kind, options, parser in [
        (MinCqMulticlassClassifier, multiclass, None),
        (MinCqMultiLabelClassifier, ignored, declare_outputs),
        (LoneVoter, ignored, declare_outputs),
    ]:
        update_registered_converter(
            kind, kind.__name__, set_output_types, convert, parser=parser, options=options
        )
    for refused in CascadeClassifier, CertifiedThresholdClassifier, MinCqAnswerEnsemble:
        update_registered_parser(refused, _refusing_parser)


def require(*packages: str) -> None:
    for package in packages:
        try:
            import_module(package)
        except ImportError as error:
            raise ImportError(
                f"Export to ONNX needs {package}, which is in this package's 'onnx' extra."
                " Install it with: pip install skl2onnx onnxruntime"
            ) from error


def refuse(model: Any) -> NoReturn:
    raise NotImplementedError(
        f"A {type(model).__name__} cannot be exported to ONNX by this package. Only a fitted"
        " MinCqMulticlassClassifier or MinCqMultiLabelClassifier can, alone or in a pipeline."
    )


def _refusing_parser(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> NoReturn:
    refuse(model)
