"""Learn the weights of five voters on handwritten digits, and compare with equal weights."""

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)
voters = [
    ("logistic", make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))),
    ("bayes", GaussianNB()),
    ("knn", KNeighborsClassifier()),
    ("tree", DecisionTreeClassifier(random_state=0)),
    ("forest", RandomForestClassifier(random_state=0)),
]

vote = MinCqMulticlassClassifier(voters, voting="soft").fit(X_train, y_train)
equal = VotingClassifier(voters, voting="soft").fit(X_train, y_train)

print("Learned weights")
for name, weight in vote.named_weights_.items():
    print(f"  {name:<26}{weight:.3f}")

print("Test accuracy")
for model in vote, equal:
    print(f"  {type(model).__name__:<26}{model.score(X_test, y_test):.3f}")

bounds = vote.cbound_score(X_test, y_test)
print(f"Bounds on the risk of the test rows, which is {bounds.risk:.3f}")
for name in "margin_bound", "strength_bound", "omega_bound":
    print(f"  {name:<26}{getattr(bounds, name):.3f}")

print(vote.certify(X_test, y_test))
