"""
Watch the bounds as a forest grows
==================================

The three C-bounds and the risk on unseen rows, for more and more trees.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from mincq_multiclass import MinCqMulticlassClassifier, voters_from

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
trees = voters_from(RandomForestClassifier(200, random_state=0).fit(X_train, y_train))

# An infinite alpha keeps the forest's own equal weights.
sizes = [1, 3, 5, 10, 20, 50, 100, 200]
votes = [MinCqMulticlassClassifier(trees[:k], alpha=np.inf).fit(X_train, y_train) for k in sizes]
bounds = [vote.cbound_score(X_test, y_test).as_dict() for vote in votes]

figure, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
for name, label in [
    ("strength_bound", "strength bound"),
    ("omega_bound", "ω-bound (ω = 2)"),
    ("margin_bound", "margin bound"),
]:
    ax.plot(sizes, [figures[name] for figures in bounds], "o--", label=label)
ax.plot(sizes, [figures["risk"] for figures in bounds], "ko-", label="risk")
ax.set(xscale="log", xlabel="Trees", ylabel="On unseen rows", ylim=(0, None))
ax.set_xticks(sizes, map(str, sizes))
ax.minorticks_off()
ax.set_title("A forest on handwritten digits")
ax.legend()
plt.show()
