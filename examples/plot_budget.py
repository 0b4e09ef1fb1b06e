"""
Meet a budget of three models
=============================

``max_voters`` picks the voters that are best together. ``prune`` then gives a copy that holds
nothing else, to save and to serve.
"""

import pickle

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, test_size=0.6, random_state=0)
voters = [
    ("logistic", LogisticRegression(max_iter=1000)),
    ("bayes", GaussianNB()),
    ("knn", KNeighborsClassifier()),
    ("tree", DecisionTreeClassifier(random_state=0)),
    ("forest", RandomForestClassifier(20, random_state=0)),
    ("extra", ExtraTreesClassifier(20, random_state=0)),
    ("bernoulli", BernoulliNB(binarize=0.5)),
]

budgets, errors = [1, 2, 3, 7], []
for budget in budgets:
    vote = MinCqMulticlassClassifier(
        voters, voting="soft", calibration="classwise", max_voters=budget
    )
    small = vote.fit(X_train, y_train).prune()
    errors.append(100 * (1 - small.score(X_test, y_test)))
    print(f"{len(pickle.dumps(small)) / 1e6:.1f} MB: {', '.join(small.named_estimators_)}")

figure, ax = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
ax.bar_label(ax.bar(list(map(str, budgets)), errors), fmt="%.1f")
ax.margins(y=0.1)
ax.set(xlabel="max_voters", ylabel="Test error, %", title="Seven voters on handwritten digits")
plt.show()
