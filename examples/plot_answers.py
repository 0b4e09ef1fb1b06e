"""
Vote on free-text answers
=========================

Eight simulated language models answer questions about money, each in its own way. The vote keeps a
panel of three, and sends the doubtful rows to a person, so that at most 5% of the rest are wrong.
"""

import re
from decimal import Decimal

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from mincq_multiclass import CoverageDisplay, MinCqAnswerEnsemble, WeightsDisplay

# Each model has a skill and a way of writing. Some questions are harder, and mistakes can coincide.
MODELS = {
    "large": (0.85, "${:,}"),
    "reasoning": (0.8, "The answer is {:,} dollars."),
    "medium": (0.7, "{}"),
    "code": (0.6, "{}.00"),
    "chat": (0.45, "That comes to ${:,}!"),
    "small": (0.4, "{:,}"),
    "distilled": (0.35, "USD {}"),
    "tiny": (0.25, "${}"),
}
rng = np.random.default_rng(0)
y = 1000 * rng.integers(10, 500, size=3000)
ease = rng.uniform(0.5, 1.4, size=3000)
X = pd.DataFrame()
for name, (skill, style) in MODELS.items():
    amounts = np.where(rng.random(3000) < skill * ease, y, y + 500 * rng.integers(1, 5, size=3000))
    X[name] = [style.format(n) if rng.random() > 0.03 else "I cannot say." for n in amounts]
print(X.head(3).T)


def amount(answer):
    """The last number in the answer, so that "$70,000" equals 70000. None is no answer."""
    numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"[$,]", "", str(answer)))
    return Decimal(numbers[-1]) if numbers else None


train, fresh, new = np.split(np.arange(3000), [300, 2000])
vote = MinCqAnswerEnsemble(normalize=amount, max_voters=3).fit(X.iloc[train], y[train])
panel = X[list(vote.named_weights_)]  # only these three need to be asked from now on
certificate = vote.certify(panel.iloc[fresh], y[fresh], max_risk=0.05)
print(certificate)

answers = vote.predict(panel.iloc[new])
sure = vote.predict_confidence(panel.iloc[new]) > certificate.threshold
print(f"{np.sum(~sure)} of {len(new)} new rows go to a person.")
print(f"Error on the others: {1 - vote.score(panel.iloc[new[sure]], y[new[sure]]):.1%}")
print("The first of their answers:", answers[sure][:3])

figure, (left, right) = plt.subplots(
    1, 2, figsize=(9, 3.6), width_ratios=[1, 2], layout="constrained"
)
WeightsDisplay.from_estimator(vote, ax=left)
CoverageDisplay.from_estimator(vote, panel.iloc[fresh], y[fresh], max_risk=0.05, ax=right)
plt.show()
