"""Weight classifier chains of different orders together with other multi-label voters.

The labels are the segments that a seven-segment display lights for each handwritten digit.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import hamming_loss
from sklearn.model_selection import train_test_split
from sklearn.multioutput import ClassifierChain
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from mincq_multiclass import MinCqMultiLabelClassifier

LIT = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]
X, digits = load_digits(return_X_y=True)
Y = np.array([[segment in LIT[digit] for segment in "abcdefg"] for digit in digits], dtype=int)
X_train, X_test, Y_train, Y_test = train_test_split(X / 16, Y, train_size=0.3, random_state=0)

logistic = LogisticRegression(max_iter=1000)
voters = [
    (f"chain_{i}", ClassifierChain(logistic, order="random", random_state=i)) for i in range(4)
]
voters += [
    ("forest", RandomForestClassifier(50, random_state=0)),
    ("knn", KNeighborsClassifier(15)),
    ("bayes", GaussianNB()),  # it takes one output, so it is fitted once per label
]

vote = MinCqMultiLabelClassifier(voters, voting="soft").fit(X_train, Y_train)
equal = MinCqMultiLabelClassifier(voters, voting="soft", alpha=np.inf).fit(X_train, Y_train)

print(f"{'':<16}weight  Hamming loss")
for name, model in vote.named_estimators_.items():
    loss = hamming_loss(Y_test, model.predict(X_test))
    print(f"{name:<16}{vote.named_weights_[name]:.3f}   {loss:.4f}")
for name, model in ("equal weights", equal), ("learned weights", vote):
    print(f"{name:<24}{hamming_loss(Y_test, model.predict(X_test)):.4f}")
print(vote.cbound_score(X_test, Y_test))
print(vote.certify(X_test, Y_test))
