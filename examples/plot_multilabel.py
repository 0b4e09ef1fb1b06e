"""
Tag with several labels
=======================

Simulated documents get any of ten tags, some of them rare. A threshold of 0.5 suits the Hamming
loss. For F1, let the vote learn its thresholds.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, hamming_loss
from sklearn.model_selection import train_test_split
from sklearn.multioutput import ClassifierChain
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier

from mincq_multiclass import MinCqMultiLabelClassifier, WeightsDisplay

X, Y = make_multilabel_classification(2000, 30, n_classes=10, n_labels=1, length=30, random_state=0)
X_train, X_test, Y_train, Y_test = train_test_split(X, Y, train_size=0.4, random_state=0)

voters = [
    ("chain", ClassifierChain(LogisticRegression(solver="newton-cholesky"))),
    ("forest", RandomForestClassifier(20, random_state=0)),
    ("knn", KNeighborsClassifier(15)),
    ("bayes", MultinomialNB()),  # it takes one output, so it is fitted once per label
]
settings = {
    "equal weights": {"alpha": np.inf},
    "learned weights": {},
    "classwise": {"calibration": "classwise"},
    "classwise, for F1": {"calibration": "classwise", "threshold": "f1_macro"},
}
print(f"{'':<20}Hamming loss  macro-F1")
for name, options in settings.items():
    vote = MinCqMultiLabelClassifier(voters, voting="soft", **options).fit(X_train, Y_train)
    predicted = vote.predict(X_test)
    loss, f1 = hamming_loss(Y_test, predicted), f1_score(Y_test, predicted, average="macro")
    print(f"{name:<20}{loss:<14.4f}{f1:.4f}")
print(vote.certify(X_test, Y_test))

WeightsDisplay.from_estimator(vote, by_class=True).ax_.set_title("Whom to trust on each tag")
plt.show()
