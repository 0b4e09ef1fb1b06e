"""
Let the vote decide only where it is certified
==============================================

Ask for an error rate of at most 2%. The certificate gives the confidence above which the vote may
decide alone; the other rows go to a person. It needs rows of its own.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import CoverageDisplay, MinCqMulticlassClassifier

X, y = make_classification(9000, 12, n_informative=8, n_classes=3, flip_y=0, random_state=0)
train, fresh, new = np.split(np.arange(9000), 3)
voters = [
    ("logistic", LogisticRegression(max_iter=1000)),
    ("bayes", GaussianNB()),
    ("knn", KNeighborsClassifier()),
    ("tree", DecisionTreeClassifier(random_state=0)),
    ("forest", RandomForestClassifier(50, random_state=0)),
]
vote = MinCqMulticlassClassifier(voters, voting="soft", calibration="classwise")
vote.fit(X[train], y[train])

certificate = vote.certify(X[fresh], y[fresh], max_risk=0.02)
print(certificate)

decided = new[vote.predict_confidence(X[new]) > certificate.threshold]
print(f"It decides {len(decided)} of {len(new)} new rows,", end=" ")
print(f"and errs on {1 - vote.score(X[decided], y[decided]):.1%} of those.")

CoverageDisplay.from_estimator(vote, X[fresh], y[fresh], max_risk=0.02)
plt.show()
