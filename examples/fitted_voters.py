"""Search over ω with voters that are fitted already. They are never refitted or changed."""

from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier, cbound_scorer

# The voters, the weights and the test each get their own rows.
X, y = load_digits(return_X_y=True)
X_old, X, y_old, y = train_test_split(X, y, train_size=0.3, stratify=y, random_state=0)
X, X_test, y, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
voters = [
    ("gaussian", GaussianNB().fit(X_old, y_old)),
    ("bernoulli", BernoulliNB(binarize=7).fit(X_old, y_old)),
    ("knn", KNeighborsClassifier(25).fit(X_old, y_old)),
    ("tree", DecisionTreeClassifier(random_state=0).fit(X_old, y_old)),
]

vote = MinCqMulticlassClassifier(voters, voting="soft", cv="prefit")
search = GridSearchCV(vote, {"omega": [1.5, 2, 3, 5, 10]}, scoring=cbound_scorer).fit(X, y)

results = search.cv_results_
for params, score in zip(results["params"], results["mean_test_score"], strict=True):
    print(f"omega={params['omega']:<4} cross-validated C-bound {-score:.4f}")
best = search.best_estimator_
print("Best:", search.best_params_, {name: round(w, 3) for name, w in best.named_weights_.items()})
print(f"Test accuracy: {best.score(X_test, y_test):.3f}")
