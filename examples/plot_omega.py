"""
Search over ω
=============

The weights are learned so that the true class gets more than 1/ω of the vote. With ``memory``, a
search over ω trains each voter once per split.
"""

import tempfile

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier, cbound_scorer

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.7, stratify=y, random_state=0)
voters = [
    ("gaussian", GaussianNB()),
    ("bernoulli", BernoulliNB(binarize=7)),
    ("multinomial", MultinomialNB()),
    ("knn", KNeighborsClassifier(25)),
    ("tree", DecisionTreeClassifier(random_state=0)),
]

omegas = [1.2, 1.5, 2, 3, 5, 10, 30]
scoring = {"bound": cbound_scorer, "accuracy": "accuracy"}
with tempfile.TemporaryDirectory() as cache:
    vote = MinCqMulticlassClassifier(voters, voting="soft", memory=cache)
    search = GridSearchCV(vote, {"omega": omegas}, scoring=scoring, refit="bound", cv=3)
    search.fit(X_train, y_train)
print(search.best_params_, f"test accuracy {search.best_estimator_.score(X_test, y_test):.3f}")

results = search.cv_results_
figure, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
ax.plot(omegas, -results["mean_test_bound"], "o--", label="best C-bound")
ax.plot(omegas, 1 - results["mean_test_accuracy"], "ko-", label="error")
ax.set(xscale="log", xlabel="ω (the default is the 10 classes)", ylabel="Cross-validated")
ax.set_xticks(omegas, map(str, omegas))
ax.minorticks_off()
ax.set(title="Five voters on handwritten digits", ylim=(0, None))
ax.legend()
plt.show()
