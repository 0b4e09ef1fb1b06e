"""
Find a rare class
=================

One row in twenty is positive, so a vote that aims at accuracy misses half of them. Use
``class_weight`` together with calibration, and certify each class on its own.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier

X, y = make_classification(8000, weights=[0.95], class_sep=0.7, flip_y=0, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.6, random_state=0)
voters = [
    ("logistic", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("tree", DecisionTreeClassifier(max_depth=5, random_state=0)),
]
settings = {"Default": {}, "Balanced": {"calibration": "classwise", "class_weight": "balanced"}}

figure, axes = plt.subplots(1, 2, figsize=(7, 3.9), layout="constrained")
for ax, (title, options) in zip(axes, settings.items(), strict=True):
    vote = MinCqMulticlassClassifier(voters, voting="soft", **options).fit(X_train, y_train)
    print(f"{title}: {vote.certify(X_test, y_test, loss='balanced')}")
    ConfusionMatrixDisplay.from_estimator(
        vote, X_test, y_test, normalize="true", cmap="Blues", colorbar=False, ax=ax
    )
    ax.set_title(title)
plt.show()
