"""The latency of an exported classwise vote, beside exported stacking of the same voters."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import protocol
from measure import Row, seconds
from onnxruntime import InferenceSession, SessionOptions
from report import print_table
from skl2onnx import to_onnx
from sklearn.ensemble import StackingClassifier

from mincq_multiclass import MinCqMulticlassClassifier, register_onnx_converter

SETS = "magic", "satimage", "letter"
BATCH = 1000


def runner(model: object, X: np.ndarray):
    options = SessionOptions()
    options.intra_op_num_threads = 1
    exported = to_onnx(model, X[:1], options={"zipmap": False})
    session = InferenceSession(exported.SerializeToString(), options)
    return lambda rows: session.run(None, {"X": rows})


def latencies(name: str, X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[: min(2000, len(y) // 2)], X[order[-BATCH:]].astype(np.float32)
    pool = protocol.multiclass_pool(0)
    for title, voters in ("the pool", pool), ("without knn", [v for v in pool if v[0] != "knn"]):
        vote = MinCqMulticlassClassifier(voters, voting="soft", calibration="classwise", n_jobs=2)
        models = [m.fit(X[train], y[train]) for m in (vote, StackingClassifier(voters, n_jobs=2))]
        runs = [runner(model, test) for model in models]
        labels, probabilities = runs[0](test)
        gaps = np.abs(probabilities - vote.predict_proba(test)).max(axis=1)
        cells = [name, title]
        for rows, repeats in (test[:1], 1001), (test, 11):
            ours, theirs = seconds(*(partial(run, rows) for run in runs), repeats=repeats)
            cells.append(f"{1000 * ours:.3g} ms, {ours / theirs:.2f}×")
        python = seconds(partial(vote.predict, test[:1]), repeats=21)[0]
        agreement = [
            f"{np.mean(labels != vote.predict(test)):.1%}",
            f"{np.quantile(gaps, 0.99):.0e}",
        ]
        yield [*cells, f"{1000 * python:.3g} ms", *agreement]


if __name__ == "__main__":
    register_onnx_converter()
    sets = protocol.load(protocol.parser(__doc__).parse_args().data, "multiclass")
    names = [name for name in SETS if name in sets] or list(sets)
    header = [
        "set",
        "voters",
        "one row",
        "1,000 rows",
        "one row in Python",
        "other labels",
        "99% of rows within",
    ]
    rows = (row for name in names for row in latencies(name, *sets[name]))
    print_table("Time in onnxruntime, and as a multiple of stacking's", header, rows)
