"""A message that leaves out a part of a list says so."""

import re

import numpy as np
import pandas as pd
import pytest

from mincq_multiclass import MinCqMulticlassClassifier


@pytest.mark.parametrize(
    ("n_silent", "rest"), [(20, ""), (21, " and 1 more"), (50, " and 30 more")]
)
def test_the_voters_that_a_warning_does_not_name_are_counted(n_silent, rest):
    y = np.tile([0, 1], 20)
    silent = [f"worker {j}" for j in range(n_silent)]
    votes = pd.DataFrame({"judge": y, **dict.fromkeys(silent, np.nan)})
    with pytest.warns(UserWarning, match=re.escape(f"The voters {silent[:20]}{rest} have no vote")):
        MinCqMulticlassClassifier("precomputed").fit(votes, y)
