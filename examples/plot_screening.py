"""
Screen with a promised recall
=============================

One patient in twelve is ill, and we must find at least 90% of them. The vote's own ``predict``
misses far more. A certified threshold, found on fresh rows, keeps the promise.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve, precision_score, recall_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from mincq_multiclass import CertifiedThresholdClassifier, MinCqMulticlassClassifier

X, y = make_classification(12_000, 8, n_informative=6, weights=[0.92], flip_y=0, random_state=0)
train, fresh, new = np.split(np.arange(12_000), 3)
voters = [
    ("logistic", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("knn", KNeighborsClassifier(15)),
]
vote = MinCqMulticlassClassifier(voters, voting="soft", calibration="classwise")
vote.fit(X[train], y[train])

screen = CertifiedThresholdClassifier(vote, min_recall=0.9).fit(X[fresh], y[fresh])
print(screen.certificate_)

precision, recall, _ = precision_recall_curve(y[new], vote.predict_proba(X[new])[:, 1])
figure, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
ax.plot(recall, precision, color="0.6", label="every threshold, on new rows")
ax.axvline(0.9, color="C1", linestyle="--", linewidth=1.2, label="the promise")
for title, model, color in [("the vote", vote, "C3"), ("certified", screen, "C2")]:
    predicted = model.predict(X[new])
    point = recall_score(y[new], predicted), precision_score(y[new], predicted)
    ax.plot(*point, "o", color=color, label=f"{title}: finds {point[0]:.0%}")
ax.set(xlabel="Recall: the share of the ill who are flagged", ylabel="Precision")
ax.legend(loc="lower left")
plt.show()
