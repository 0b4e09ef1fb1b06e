"""Digests by which rows can be recognised later, though they are not stored.

Pickled models hold them, so the recipes must not change.
"""

import hashlib
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array, issparse

from ..._chunks import row_chunks
from ..._io.frames import column_names, is_dict, select_columns
from ..._io.keys import is_missing
from ..._io.rows import count_rows
from ..._typing import Array

_FINGERPRINT_ROWS = 128


def fingerprint(sample_of: Callable[[Array], Any], y: Array) -> str:
    """Hash all of y and rows spread through X into one digest, the same in any container."""
    rows = np.unique(np.linspace(0, len(y) - 1, _FINGERPRINT_ROWS).astype(int))
    sample = sample_of(rows)
    digest = hashlib.sha256(np.ascontiguousarray(y, "?" if y.ndim == 2 else "<i8").data)
    if is_dict(sample):
        sample = _hash_cells(sample)[:, None] >> np.uint64(40)
    try:
        with np.errstate(over="ignore"):
            if issparse(sample):
                cells = csr_array(sample, dtype="<f4", copy=True)
            else:
                cells = csr_array(np.asarray(sample, dtype="<f4").reshape(len(rows), -1))
    except (TypeError, ValueError, OverflowError):  # text, or other objects
        items = sample if isinstance(sample, list) else np.asarray(sample, dtype=object).tolist()
        digest.update(ascii(items).encode())
    else:
        cells.sum_duplicates()
        cells.eliminate_zeros()
        for values in cells.indptr, cells.indices, np.nan_to_num(cells.data):
            digest.update(values.astype("<f8").tobytes())
    return digest.hexdigest()


def hash_cells(X: Any, names: Array | None, decimals: int | None = None) -> Array:
    """Hash each row to 64 bits, (n,), the same in any container.

    Numbers count to the precision of float32, or to `decimals`. Of a frame, only `names` count.
    """
    if names is not None and set(names) <= set(column_names(X) or ()):
        X = select_columns(X, list(names))
    return _hash_cells(X, decimals)


def hash_labels(y: Array) -> Array:
    """Compute what each row's label adds to the hash of its cells, (n,)."""
    labels = y[:, None] if y.ndim == 1 else y
    keys = ~_keys(labels.shape[1])
    parts = row_chunks(*labels.shape)
    return np.concatenate([labels[rows].astype(np.uint64) @ keys for rows in parts])


def hash_ids(ids: list[Hashable]) -> Array:
    """Compute 64 bits for each id."""
    digests = [hashlib.blake2b(ascii(id_).encode(), digest_size=8).digest() for id_ in ids]
    return np.frombuffer(b"".join(digests), "<u8")


def shortened(hashes: Array) -> Array:
    return (hashes >> np.uint64(32)).astype(np.uint32)


def _hash_cells(X: Any, decimals: int | None = None) -> Array:
    """Sum each cell times its column's key, (n,). A zero adds nothing, as in a sparse matrix."""
    if is_dict(X):
        parts = np.column_stack([_hash_cells(X[key], decimals) for key in sorted(X, key=str)])
        return (parts >> np.uint64(32)) @ _keys(len(X))
    if issparse(X):
        X = csr_array(X, copy=True)
        X.sum_duplicates()
        X.data = _bits(X.data, decimals)
        return X @ _keys(X.shape[1])
    n_rows = count_rows(X)
    try:
        bits = _bits(X, decimals).reshape(n_rows, -1)
    except (TypeError, ValueError, OverflowError):  # text, or other objects
        cells = np.fromiter(X, object, n_rows) if _is_ragged(X) else np.asarray(X, dtype=object)
        bits = np.column_stack(
            [_column_bits(column, decimals) for column in cells.reshape(n_rows, -1).T]
        )
    return bits @ _keys(bits.shape[1])


def _is_ragged(X: Any) -> bool:
    return isinstance(X, list | tuple) and len({getattr(row, "shape", ()) for row in X}) > 1


def _bits(numbers: Any, decimals: int | None) -> Array:
    with np.errstate(over="ignore"):
        cells = np.asarray(numbers, dtype=np.float32)
        if decimals is not None:
            cells = cells.round(decimals)
    cells = cells + np.float32(0)  # −0 becomes 0
    cells[np.isnan(cells)] = np.nan
    return cells.view(np.uint32).astype(np.uint64)


def _column_bits(column: Array, decimals: int | None) -> Array:
    @cache
    def text_bits(text: str) -> int:
        try:
            return int(_bits([float(text)], decimals)[0])
        except ValueError:
            return crc32(text.encode(errors="replace"))

    try:
        return _bits(column, decimals)
    except (TypeError, ValueError, OverflowError):
        texts = (
            "nan" if is_missing(cell) else str(int(cell) if isinstance(cell, bool) else cell)
            for cell in column
        )
        return np.fromiter(map(text_bits, texts), np.uint64, len(column))


def _keys(count: int) -> Array:
    """Make odd numbers that look random: the SplitMix64 sequence."""
    keys = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys | np.uint64(1)
