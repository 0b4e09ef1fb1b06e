"""A message that leaves out a part of a list says so."""

import re

import numpy as np
import pandas as pd
import pytest

from mincq_multiclass import MinCqMulticlassClassifier


@pytest.mark.parametrize(
    ("n_absent", "rest"), [(20, ""), (21, " and 1 more"), (50, " and 30 more")]
)
def test_the_voters_that_an_error_does_not_name_are_counted(n_absent, rest):
    y = np.tile([0, 1], 20)
    absent = [f"worker {j}" for j in range(n_absent)]
    votes = pd.DataFrame({"judge": y, **dict.fromkeys(absent, y)})
    vote = MinCqMulticlassClassifier("precomputed").fit(votes, y)
    with pytest.raises(ValueError, match=re.escape(f"The voters {absent[:20]}{rest} are needed")):
        vote.predict(votes[["judge"]])
