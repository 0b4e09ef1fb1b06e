"""
Blend stored predictions
========================

You hold each model's out-of-fold probabilities and its probabilities on the test rows, as in a
competition. ``"precomputed"`` blends them with no model in hand.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB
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
    ("forest", RandomForestClassifier(50, random_state=0)),
]
held_out = {
    name: cross_val_predict(m, X_train, y_train, method="predict_proba") for name, m in voters
}
test = {name: model.fit(X_train, y_train).predict_proba(X_test) for name, model in voters}

# From here on, only the predictions are needed.
blend = MinCqMulticlassClassifier("precomputed", calibration="classwise").fit(held_out, y_train)

test_losses = {name: log_loss(y_test, probabilities) for name, probabilities in test.items()}
test_losses["their mean"] = log_loss(y_test, np.mean(list(test.values()), axis=0))
test_losses["the blend"] = log_loss(y_test, blend.predict_proba(test))
print(f"Test accuracy of the blend: {blend.score(test, y_test):.3f}")

figure, ax = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
bars = ax.barh(list(test_losses), list(test_losses.values()), color=["0.6"] * 6 + ["C0"])
ax.bar_label(bars, fmt="%.3f", padding=3)
ax.set(xlabel="Log loss on the test rows", xscale="log", xlim=(0.05, 30))
ax.invert_yaxis()
plt.show()
