"""
Combine answers with abstentions
================================

Six simulated models answer multiple-choice questions, and some often give no answer. Three of them
mostly repeat one another, which misleads a plain majority.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

from mincq_multiclass import MinCqMulticlassClassifier, WeightsDisplay

rng, n, letters = np.random.default_rng(0), 3000, np.array(list("ABCD"))
truth = rng.choice(letters, n)


def answers(skill, silence=0.0, source=truth):
    given = np.where(rng.random(n) < skill, source, rng.choice(letters, n))
    return np.where(rng.random(n) < silence, None, given)


shared = answers(0.4)
table = pd.DataFrame(
    {"careful": answers(0.9, silence=0.5), "large": answers(0.65), "small": answers(0.5, 0.1)}
    | {f"copy_{i}": answers(0.9, 0.05, source=shared) for i in range(3)}
)
print(table.head(), end="\n\n")

for name, alpha in ("majority", np.inf), ("learned vote", "auto"):
    vote = MinCqMulticlassClassifier("precomputed", alpha=alpha)
    print(f"{name:<17}accuracy {cross_val_score(vote, table, truth).mean():.3f}")
print(vote.fit(table[:1500], truth[:1500]).certify(table[1500:], truth[1500:]))

WeightsDisplay.from_estimator(vote).ax_.set_title("The copies share one voter's weight")
plt.show()
