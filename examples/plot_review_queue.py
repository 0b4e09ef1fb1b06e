"""
Tag with a review queue
=======================

Every tag must be found 90% of the time, and the tags that go out unchecked must be 85% right. The
flags between the two thresholds go to a person.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from mincq_multiclass import CertifiedThresholdClassifier, MinCqMultiLabelClassifier

# Each tag follows from three of the features, with some noise.
rng = np.random.default_rng(0)
X = rng.normal(size=(9000, 12))
noise = rng.normal(size=(9000, 4)) * [0.4, 0.6, 0.8, 1.0]
tags = X.reshape(-1, 4, 3).sum(axis=2) + noise > 1.2
Y = pd.DataFrame(tags, columns=["billing", "delivery", "login", "refund"])
train, fresh, new = np.split(np.arange(9000), 3)
voters = [("logistic", LogisticRegression()), ("bayes", GaussianNB())]
vote = MinCqMultiLabelClassifier(voters, voting="soft", calibration="classwise")
vote.fit(X[train], Y.iloc[train])

tagger = CertifiedThresholdClassifier(vote, min_recall=0.9, min_precision=0.85)
print(tagger.fit(X[fresh], Y.iloc[fresh]).certificate_)

flagged = tagger.predict(X[new]) == 1
queued = tagger.needs_review(X[new])
unchecked = flagged & ~queued
print("Recall on new rows:", (flagged & tags[new]).sum(axis=0) / tags[new].sum(axis=0))
print(
    "Precision of the unchecked tags:", (unchecked & tags[new]).sum(axis=0) / unchecked.sum(axis=0)
)

figure, ax = plt.subplots(figsize=(6.4, 2.8), layout="constrained")
ax.barh(Y.columns, unchecked.sum(axis=0), label="goes out unchecked")
ax.barh(Y.columns, queued.sum(axis=0), left=unchecked.sum(axis=0), label="needs review")
ax.set(xlabel=f"Flags on {len(new):,} new rows")
figure.legend(loc="outside upper center", ncols=2)
plt.show()
