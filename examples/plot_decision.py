"""
Decide for your metric, or for money
====================================

The most probable class is the best answer only for accuracy. ``decision`` takes a metric or a cost
matrix, and changes ``predict`` alone: the probabilities stay as they are.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier

X, y = make_classification(8000, 10, n_informative=5, weights=[0.93], random_state=1)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
voters = [
    ("logistic", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("tree", DecisionTreeClassifier(max_depth=4, random_state=0)),
]
# The truth is in the rows: a missed fraud costs 100, and a needless check costs 4.
costs = pd.DataFrame([[0, 4], [100, 0]], index=[0, 1], columns=[0, 1])

results = {}
for title, decision in [("most probable", None), ('"f1"', "f1"), ("cost matrix", costs)]:
    vote = MinCqMulticlassClassifier(
        voters, voting="soft", calibration="classwise", decision=decision
    )
    predicted = vote.fit(X_train, y_train).predict(X_test)
    outcomes = confusion_matrix(y_test, predicted, normalize="all")
    results[title] = {
        "F1 (higher is better)": f1_score(y_test, predicted),
        "Cost per row (lower is better)": (outcomes * costs.to_numpy()).sum(),
    }

table = pd.DataFrame(results).T
figure, axes = plt.subplots(1, 2, figsize=(7.2, 2.4), layout="constrained", sharey=True)
for ax, column in zip(axes, table, strict=True):
    ax.bar_label(ax.barh(table.index, table[column]), fmt="%.2f", padding=3)
    ax.set(xlabel=column, xlim=(0, 1.2 * table[column].max()))
axes[0].invert_yaxis()
plt.show()
