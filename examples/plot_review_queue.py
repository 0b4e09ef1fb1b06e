"""
Tag with a review queue
=======================

Every tag must be found 90% of the time, and the tags that go out unchecked must be 85% right. The
flags between the two thresholds go to a person.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from mincq_multiclass import CertifiedThresholdClassifier, MinCqMultiLabelClassifier

X, tags = make_multilabel_classification(9000, 30, n_classes=4, n_labels=1, random_state=1)
Y = pd.DataFrame(tags, columns=["billing", "delivery", "login", "refund"])
train, fresh, new = np.split(np.arange(9000), 3)
voters = [("logistic", LogisticRegression(max_iter=1000)), ("bayes", MultinomialNB())]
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
