"""The latency of exported classwise votes of both kinds, beside Python and exported stacking."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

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
# Another release fits the same vote on the same rows, and exports it.
IN_RELEASE = """
import pickle, sys
from pathlib import Path
import mincq_multiclass as package
from skl2onnx import to_onnx

path, release = map(Path, sys.argv[1:])
assert release in Path(package.__file__).parents, f"{release} holds no mincq_multiclass."
voters, settings, X, y = pickle.loads(path.read_bytes())
vote = package.MinCqMulticlassClassifier(voters, **settings).fit(X, y)
package.register_onnx_converter()
exported = to_onnx(vote, X[:1].astype("float32"), options={"zipmap": False})
path.write_bytes(exported.SerializeToString())
"""


def graph_of(model: object, X: np.ndarray) -> bytes:
    return to_onnx(model, X[:1], options={"zipmap": False}).SerializeToString()


def graph_of_release(release: Path, voters: list, X: np.ndarray, y: np.ndarray) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "exchange"
        path.write_bytes(pickle.dumps((voters, SETTINGS, X, y)))
        command = [sys.executable, "-c", IN_RELEASE, path, release]
        environment = os.environ | {"PYTHONPATH": str(release)}
        subprocess.run(command, cwd=folder, env=environment, check=True)
        return path.read_bytes()


def runner(graph: bytes) -> Callable[[np.ndarray], list[np.ndarray]]:
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(graph, options)
    return lambda rows: session.run(None, {"X": rows})


def latencies(name: str, X: np.ndarray, y: np.ndarray, release: Path | None) -> Iterator[Row]:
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
        if release and not multilabel:
            graphs.append(graph_of_release(release.resolve(), voters, X, y))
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
    parser = protocol.parser(__doc__)
    parser.add_argument(
        "--release",
        type=Path,
        metavar="DIR",
        help="a folder that holds another release of the package, whose multiclass graph is timed",
    )
    arguments = parser.parse_args()
    register_onnx_converter()
    for kind, wanted in SETS.items():
        sets = protocol.load(arguments.data, kind)
        names = [name for name in wanted if name in sets] or list(sets)
        header = ["set", "voters", "rows", "graph, ms", "Python, ms"]
        if kind == "multiclass":
            header += ["÷ stacking's graph"] + ["÷ that release's"] * bool(arguments.release)
        header += ["other labels", "99% of rows within"]
        rows = (row for name in names for row in latencies(name, *sets[name], arguments.release))
        print_table(f"Time in onnxruntime, {kind}", header, rows)
