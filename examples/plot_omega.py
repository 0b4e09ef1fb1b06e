"""Test error and the bounds, across the ω that the weights are learned for. Saves omega.png."""

import tempfile

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import MinCqMulticlassClassifier

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.7, stratify=y, random_state=0)
voters = [
    ("gaussian", GaussianNB()),
    ("bernoulli", BernoulliNB(binarize=7)),
    ("multinomial", MultinomialNB()),
    ("knn", KNeighborsClassifier(25)),
    ("tree", DecisionTreeClassifier(random_state=0)),
]

omegas, curves = [1.2, 1.5, 2, 3, 5, 10, 30], []
with tempfile.TemporaryDirectory() as cache:  # so that each voter is trained for the first ω alone
    for omega in omegas:
        vote = MinCqMulticlassClassifier(voters, voting="soft", omega=omega, memory=cache)
        bounds = vote.fit(X_train, y_train).cbound_score(X_test, y_test)
        curves.append(
            {
                "strength bound": bounds.strength_bound,
                "ω-bound at ω = 2": bounds.omega_bound,
                "margin bound": bounds.margin_bound,
                "ω-bound at the fitted ω": vote.cbound_score(
                    X_test, y_test, omega=omega
                ).omega_bound,
                "test error": 1 - vote.score(X_test, y_test),
            }
        )

figure, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
for name in curves[0]:
    ax.plot(
        omegas,
        [curve[name] for curve in curves],
        "ko-" if name == "test error" else "o--",
        label=name,
    )
ax.axvspan(2, omegas[-1], color="0.93", label="here the red curve bounds no risk")
ax.set(xscale="log", xlabel="ω given to fit (10 classes)", ylabel="On unseen rows", ylim=(0, None))
ax.set_xticks(omegas, map(str, omegas))
ax.set_title("Five voters on handwritten digits")
ax.minorticks_off()
figure.legend(loc="outside lower center", ncols=3, fontsize="small")
figure.savefig("omega.png")
print("Saved omega.png")
