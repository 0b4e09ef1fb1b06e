"""Keys by which `memory` tells voters and data apart."""

from pickle import PicklingError

from joblib.hashing import NumpyHasher
from sklearn.neighbors import BallTree, KDTree


class _Hasher(NumpyHasher):
    def save(self, obj: object) -> None:
        if isinstance(obj, KDTree | BallTree):
            # Its state counts the queries that it has answered, so each vote would change its key.
            obj = [part for part in obj.__getstate__() if not isinstance(part, int)]
        super().save(obj)


def cache_key(value: object) -> str | None:
    """Hash the value, or return None if it holds what cannot be pickled, such as a lock."""
    try:
        return _Hasher(coerce_mmap=True).hash(value)
    except (PicklingError, TypeError, AttributeError, ValueError, NotImplementedError):
        return None
