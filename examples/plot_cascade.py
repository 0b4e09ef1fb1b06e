"""
Ask fewer voters
================

Most rows are settled after one or two voters. A cascade asks the cheap ones first, and promises how
often it may differ from the full vote. Its rows need no labels.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import CascadeClassifier, MinCqMulticlassClassifier

X, y = make_classification(14_000, 10, n_informative=8, n_classes=3, class_sep=1.6, random_state=0)
train, unlabelled, test = np.split(np.arange(14_000), [2000, 8000])
voters = [
    ("logistic", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("tree", DecisionTreeClassifier(random_state=0)),
    ("forest", RandomForestClassifier(30, random_state=0)),
    ("knn", KNeighborsClassifier()),
]
vote = MinCqMulticlassClassifier(voters, voting="soft", calibration="classwise")
vote.fit(X[train], y[train])

# Leave the costs out, and each voter is timed.
costs = {"logistic": 1, "bayes": 1, "tree": 1, "forest": 10, "knn": 30}
points = {"full vote": (100, 100 * (1 - vote.score(X[test], y[test])))}
for allowed in 0.005, 0.02, 0.05:
    cascade = CascadeClassifier(vote, costs=costs, max_disagreement=allowed).fit(X[unlabelled])
    error = 1 - cascade.score(X[test], y[test])
    points[f"{allowed:.1%} may differ"] = 100 * cascade.cost_share_, 100 * error
print(cascade.order_)
print(cascade.certificate_)

figure, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
ax.plot(*np.transpose(list(points.values())), "o-")
for title, point in points.items():
    ax.annotate(title, point, xytext=(6, 6), textcoords="offset points")
ax.set(xlabel="Cost, % of the full vote's", ylabel="Test error, %", xlim=(0, 118))
ax.margins(y=0.2)
plt.show()
