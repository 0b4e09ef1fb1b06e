import gc

import matplotlib
import numpy as np
import pytest
from hypothesis import settings
from sklearn import config_context
from sklearn.datasets import make_classification, make_multilabel_classification
from threadpoolctl import threadpool_limits

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=80)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def quick():
    """Threads only slow such small problems, and imported libraries leave no garbage to collect."""
    gc.collect()
    gc.freeze()
    with threadpool_limits(1):
        yield


@pytest.fixture
def data():
    """Three classes, 0..2, in 240 rows."""
    X, y = make_classification(240, 6, n_informative=4, n_classes=3, flip_y=0.05, random_state=0)
    return X, y.astype(np.int64)


@pytest.fixture
def label_data():
    """Four labels in 200 rows."""
    return make_multilabel_classification(200, 12, n_classes=4, random_state=0)


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield
