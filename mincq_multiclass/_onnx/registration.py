"""Telling skl2onnx about this package's classifiers."""

from typing import Any, NoReturn

from .._estimators.cascade import CascadeClassifier
from .._estimators.certified_threshold import CertifiedThresholdClassifier
from .._estimators.multiclass import MinCqMulticlassClassifier
from .._estimators.multilabel import MinCqMultiLabelClassifier


def register_onnx_converter() -> None:
    """Let `skl2onnx.to_onnx` export a `MinCqMulticlassClassifier`, alone or in a pipeline.

    The graph holds the voters that `predict` calls, each made by its own registered converter, and
    then the whole rule. It takes skl2onnx's options `zipmap`, `nocl` and `output_class_labels`.
    Voters in ONNX work in float32, so near-ties may fall otherwise than in Python. It needs the
    `onnx` extra.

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
    try:
        from skl2onnx import update_registered_converter, update_registered_parser
    except ImportError as error:
        raise ImportError(
            "Export to ONNX needs skl2onnx, which is in this package's 'onnx' extra."
            " Install it with: pip install skl2onnx onnxruntime"
        ) from error
    from .converter import convert, set_output_types

    update_registered_converter(
        MinCqMulticlassClassifier,
        "MinCqMulticlassClassifier",
        set_output_types,
        convert,
        options={
            "zipmap": [True, False, "columns"],
            "output_class_labels": [False, True],
            "nocl": [False, True],
            "raw_scores": [False],
        },
    )
    for kind in MinCqMultiLabelClassifier, CascadeClassifier, CertifiedThresholdClassifier:
        update_registered_parser(kind, _refuse)


def _refuse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> NoReturn:
    raise NotImplementedError(
        f"A {type(model).__name__} cannot be exported to ONNX."
        " Only a MinCqMulticlassClassifier can."
    )
