"""Frames and columns of every library are recognised and read alike, and none is required."""

import subprocess
import sys
from types import SimpleNamespace

import dask.dataframe as dd
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import _frames as frames
from mincq_multiclass._io.keys import is_missing

COLUMNS = {"text": ["007", None, "b"], "count": [1, 2, 3], "flag": [True, None, False]}


def wrapped(columns):
    return nw.from_native(pl.DataFrame(columns))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch, wrapped])
def test_columns_keep_their_names_types_and_nulls(make):
    table = make(COLUMNS)
    assert frames.column_names(table) == list(COLUMNS)
    for position, cells in enumerate(COLUMNS.values()):
        read = frames.to_array(frames.column_at(table, position)).tolist()
        read = [None if is_missing(cell) else cell for cell in read]
        assert [(type(cell), cell) for cell in read] == [(type(cell), cell) for cell in cells]
    assert frames.column_names(frames.select_columns(table, ["flag", "text"])) == ["flag", "text"]


@pytest.mark.parametrize(
    "values",
    [np.eye(2), [[1]], COLUMNS, pd.Series([1]), pl.Series([1]), pa.array([1]), SimpleNamespace()],
)
def test_other_containers_are_no_frames(values):
    assert not frames.is_frame(values)


def test_lazy_frames_of_stored_predictions():
    X, y = pd.DataFrame({"a": [0, 1, 1, 0], "b": [0, 1, 0, 1]}), [0, 1, 1, 0]
    vote = Vote("precomputed").fit(dd.from_pandas(X, 2), y)
    assert vote.named_weights_ == Vote("precomputed").fit(X, y).named_weights_
    with pytest.raises(ValueError, match=r"X.collect\(\)"):
        vote.predict(pl.from_pandas(X).lazy())


def test_a_vote_needs_no_library_of_frames():
    program = (
        "import sys; sys.modules.update(pandas=None, polars=None, pyarrow=None)\n"
        "from mincq_multiclass import MinCqMulticlassClassifier as Vote\n"
        "X = {'a': [0, 1, 1, 0], 'b': [0, 1, None, 1]}\n"
        "print(Vote('precomputed').fit(X, [0, 1, 1, 0]).predict(X))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == "[0 1 1 0]", done.stderr
