"""
Weight and certify fitted models
================================

Five models are fitted already. One set of rows gives both their weights and a guarantee.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MarginDisplay, MinCqMulticlassClassifier, WeightsDisplay

X, y = load_digits(return_X_y=True)
X_old, X, y_old, y = train_test_split(X / 16, y, train_size=0.3, random_state=0)
X, X_test, y, y_test = train_test_split(X, y, test_size=0.4, random_state=0)
models = {
    "logistic": LogisticRegression(max_iter=1000),
    "bayes": GaussianNB(),
    "knn": KNeighborsClassifier(),
    "tree": DecisionTreeClassifier(random_state=0),
    "svm": SVC(),
}
voters = [(name, model.fit(X_old, y_old)) for name, model in models.items()]
vote = MinCqMulticlassClassifier(voters, voting="soft", cv="prefit").fit(X, y)

# The cover bound holds on the very rows that gave the weights.
print(vote.certify(X, y, method="cover"))
# If fresh rows can be spared, the default holdout bound is tighter.
print(vote.certify(X_test, y_test))

figure, (left, right) = plt.subplots(
    1, 2, figsize=(9.5, 3.4), width_ratios=[2, 3], layout="constrained"
)
WeightsDisplay.from_estimator(vote, ax=left)
MarginDisplay.from_estimator(vote, X_test, y_test, ax=right)
left.set_title("Five voters on handwritten digits")
right.set_title("Their vote on unseen rows")
plt.show()
