"""`export_onnx`. Like `registration`, it can be imported without the `onnx` extra."""

from typing import TYPE_CHECKING, Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils.validation import check_is_fitted

from .._estimators.fitted import vote_of
from .._io.rows import as_rows, in_fit_order
from .._validation import is_number
from .._vote import Vote
from .._voters.reader import LiveReader
from .._voters.voter import final_step
from .registration import refuse, register_onnx_converter, require

if TYPE_CHECKING:
    from onnx import ModelProto


def export_onnx(
    model: Any, X: Any, *, tolerance: float = 1e-3, **skl2onnx_arguments: Any
) -> "ModelProto":
    """Export a vote to ONNX, and check on real rows that the graph answers as Python does.

    skl2onnx converts some voters wrongly, with no error, and only running the graph shows that.
    A row differs if its label does, or if a probability is off by more than `tolerance`. If any
    row differs through an input, a voter or a step of a pipeline, a `ValueError` names it. Rounding
    alone may change up to 1% of the rows, with a warning. It needs the `onnx` extra.

    Parameters
    ----------
    model : estimator
        A fitted `MinCqMulticlassClassifier` or `MinCqMultiLabelClassifier`, or a pipeline, a
        search or a `CalibratedClassifierCV` around one.
    X : array-like, sparse matrix or frame, of n_rows rows
        Real rows, in the form that `predict` takes; a few hundred or more. Numbers become one
        float32 input, named "X". If the model picks columns by name, or the frame mixes text and
        numbers, each column is an input. Stored predictions become one array of shares, of shape
        (n_rows, n_voters, n_outputs), with labels one-hot and NaN for a missing vote.
    tolerance : float, default=1e-3
        How far a probability may be from Python's.
    **skl2onnx_arguments : dict
        Arguments of `skl2onnx.to_onnx`, such as `target_opset`, `initial_types` or `options`.
        The options `zipmap` and `raw_scores` are always off.

    Returns
    -------
    exported : onnx.ModelProto
        The graph. Its two outputs are those of `predict` and `predict_proba`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from mincq_multiclass import MinCqMulticlassClassifier, export_onnx
    >>> X, y = load_iris(return_X_y=True)
    >>> vote = MinCqMulticlassClassifier([("bayes", GaussianNB())], voting="soft").fit(X, y)
    >>> [output.name for output in export_onnx(vote, X).graph.output]
    ['label', 'probabilities']
    """
    require("skl2onnx", "onnxruntime")
    from .checking import Export

    if not (is_number(tolerance) and tolerance >= 0):
        raise ValueError(f"tolerance must be a number, at least 0; got {tolerance!r}.")
    register_onnx_converter()
    votes = _votes_in(model)
    X = as_rows(X)
    if isinstance(votes[0].reader, LiveReader):
        X = in_fit_order(X, getattr(model, "feature_names_in_", None))
    export = Export(model, votes, X, tolerance, skl2onnx_arguments)
    return export.checked_graph()


def _votes_in(model: Any) -> list[Vote]:
    last = final_step(model)
    if isinstance(last, CalibratedClassifierCV):
        check_is_fitted(last)
        return [vote for fold in last.calibrated_classifiers_ for vote in _votes_in(fold.estimator)]
    vote = vote_of(last)
    if vote is None:
        refuse(last)
    return [vote]
