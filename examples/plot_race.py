"""
Turn a search into a vote
=========================

A search trains every candidate on every fold, and keeps one. ``voters_from`` makes the candidates
a pool, and a race stops training most of them after a fold or two. It keeps those that are best
together, so an accurate candidate leaves if a near twin of it stays.
"""

import matplotlib.pyplot as plt
import pandas as pd
from scipy.stats import randint
from sklearn.datasets import make_classification
from sklearn.model_selection import RandomizedSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier, voters_from

X, y = make_classification(3000, 12, n_informative=6, n_classes=3, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
families = [
    {"model": [KNeighborsClassifier()], "model__n_neighbors": randint(1, 60)},
    {
        "model": [DecisionTreeClassifier(random_state=0)],
        "model__max_depth": randint(2, 14),
        "model__max_features": randint(3, 12),
    },
]
model = Pipeline([("model", KNeighborsClassifier())])
search = RandomizedSearchCV(model, families, n_iter=18, random_state=0)

vote = MinCqMulticlassClassifier(
    voters_from(search), voting="soft", calibration="classwise", max_voters=4, race=True
)
print(f"Accuracy of the vote:            {vote.fit(X_train, y_train).score(X_test, y_test):.3f}")
print(f"Accuracy of the search's winner: {search.fit(X_train, y_train).score(X_test, y_test):.3f}")

results = pd.DataFrame(vote.voter_results_).sort_values(["n_folds", "weight"])
figure, ax = plt.subplots(figsize=(6.4, 4.4), layout="constrained")
bars = ax.barh(results["name"], results["n_folds"])
ax.bar_label(bars, [f"error {risk:.0%}" for risk in results["risk"]], padding=3)
ax.set(xlabel="Folds on which the candidate was trained", xlim=(0, 6), xticks=range(6))
plt.show()
