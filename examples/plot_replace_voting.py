"""
Replace a VotingClassifier
==========================

Change the class name, and the weights are learned. ``voter_results_`` says why a voter got little:
it errs often, or it errs on the same rows as another.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier, WeightsDisplay

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, test_size=0.6, random_state=0)
voters = [
    ("logistic", LogisticRegression(max_iter=1000)),
    ("bayes", GaussianNB()),
    ("knn", KNeighborsClassifier()),
    ("tree", DecisionTreeClassifier(random_state=0)),
    ("forest", RandomForestClassifier(50, random_state=0)),
]

equal = VotingClassifier(voters, voting="soft").fit(X_train, y_train)
vote = MinCqMulticlassClassifier(voters, voting="soft").fit(X_train, y_train)

for model in equal, vote:
    print(f"{type(model).__name__:<27}test accuracy {model.score(X_test, y_test):.3f}")
results = pd.DataFrame(vote.voter_results_)
print(results[["name", "weight", "risk", "closest", "correlation"]].round(3))

WeightsDisplay.from_estimator(vote).ax_.set_title("Five voters on handwritten digits")
plt.show()
