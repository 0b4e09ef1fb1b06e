"""
Get good probabilities
======================

A vote's shares are not probabilities: here it is right far more often than it says. Calibration
mends that, from the votes that gave the weights, so no voter is trained again.
"""

import matplotlib.pyplot as plt
from sklearn.calibration import CalibrationDisplay
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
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

figure, ax = plt.subplots(figsize=(6.4, 4.4), layout="constrained")
for calibration in None, "temperature", "classwise":
    vote = MinCqMulticlassClassifier(voters, voting="soft", calibration=calibration)
    probabilities = vote.fit(X_train, y_train).predict_proba(X_test)
    print(f"calibration={calibration!s:<13}log loss {log_loss(y_test, probabilities):.3f}")
    right, confidence = vote.predict(X_test) == y_test, probabilities.max(axis=1)
    CalibrationDisplay.from_predictions(
        right, confidence, n_bins=10, strategy="quantile", name=str(calibration), ax=ax
    )
ax.set(xlabel="Probability of the predicted class", ylabel="Share of rows that are right")
ax.set(xlim=(0.35, 1.02), ylim=(0.35, 1.02))
plt.show()
