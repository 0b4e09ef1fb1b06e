"""The latency of exported classwise votes of both kinds, beside Python and exported stacking."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import protocol
from measure import Row, seconds
from onnxruntime import InferenceSession, SessionOptions
from report import print_table
from skl2onnx import to_onnx
from sklearn.ensemble import StackingClassifier

from mincq_multiclass import (
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    register_onnx_converter,
)

SETS = {"multiclass": ("magic", "satimage", "letter"), "multilabel": ("emotions", "scene", "yeast")}
BATCH = 1000
SETTINGS = {"voting": "soft", "calibration": "classwise", "n_jobs": 2}


def graph_of(model: object, X: np.ndarray) -> bytes:
    return to_onnx(model, X[:1], options={"zipmap": False}).SerializeToString()


def runner(graph: bytes) -> Callable[[np.ndarray], list[np.ndarray]]:
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(graph, options)
    return lambda rows: session.run(None, {"X": rows})


def latencies(name: str, X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    order = np.random.default_rng(0).permutation(len(y))
    train, rest = np.split(order, [min(2000, len(y) // 2)])
    test = X[np.resize(rest, BATCH)].astype(np.float32)
    X, y = X[train], y[train]
    multilabel = y.ndim == 2
    pool = protocol.multilabel_pool(0) if multilabel else protocol.multiclass_pool(0)
    kind = MinCqMultiLabelClassifier if multilabel else MinCqMulticlassClassifier
    for title, voters in ("the pool", pool), ("without knn", [v for v in pool if v[0] != "knn"]):
        vote = kind(voters, **SETTINGS).fit(X, y).set_params(n_jobs=None)
        graphs = [graph_of(vote, test)]
        if not multilabel:
            graphs.append(graph_of(StackingClassifier(voters, n_jobs=2).fit(X, y), test))
        runs = [runner(graph) for graph in graphs]
        labels, probabilities = runs[0](test)
        other_labels = (labels != vote.predict(test)).reshape(BATCH, -1).any(axis=1)
        gaps = np.abs(probabilities - vote.predict_proba(test)).max(axis=1)
        agreement = [f"{other_labels.mean():.1%}", f"{np.quantile(gaps, 0.99):.0e}"]
        for rows, repeats in (test[:1], 1001), (test, 11):
            ours, *peers = seconds(*(partial(run, rows) for run in runs), repeats=repeats)
            python = seconds(partial(vote.predict, rows), repeats=11)[0]
            times = [f"{1000 * ours:.3g}", f"{1000 * python:.3g}"]
            ratios = [f"{ours / theirs:.2f}" for theirs in peers]
            yield [name, title, str(len(rows)), *times, *ratios, *agreement]


if __name__ == "__main__":
    arguments = protocol.parser(__doc__).parse_args()
    register_onnx_converter()
    for kind, wanted in SETS.items():
        sets = protocol.load(arguments.data, kind)
        names = [name for name in wanted if name in sets] or list(sets)
        header = ["set", "voters", "rows", "graph, ms", "Python, ms"]
        if kind == "multiclass":
            header += ["÷ stacking's graph"]
        header += ["other labels", "99% of rows within"]
        rows = (row for name in names for row in latencies(name, *sets[name]))
        print_table(f"Time in onnxruntime, {kind}", header, rows)
