"""
Verdicts, a pass rate, and which judges to keep
===============================================

Five simulated language models judge whether 3,000 answers pass, and you have checked 100 of those.
Most of the judges are lenient, so the share of their verdicts that say "pass" is too high.

**Draw the rows to label at random.** The interval for the pass rate rests on that.

**A small weight does not say whom to drop,** since the calibration also listens to voters of
weight zero. ``max_voters`` does: it keeps the judges that are best together.

**Judges that score from 1 to 5** can be passed in two ways. If your labels are such scores too,
pass the scores as they are. If your labels are "fail" and "pass", turn a score into the probability
of a pass, as ``(score - 1) / 4``, and set ``calibration="classwise"``. For **a verdict with a
confidence,** do the same with the confidence where the verdict is "pass", and with one minus it
elsewhere. Probabilities are always those of the class that sorts last, and the vote learns from
them on the labelled rows alone.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from mincq_multiclass import LongTable, MinCqMulticlassClassifier, estimate_prevalence

rng = np.random.default_rng(0)
items = pd.Index([f"answer {i}" for i in range(3000)])
passes = rng.random(3000) < 0.6
seems_fine = rng.random(3000) < 0.15  # such failures fool every judge


def verdicts(judge, leniency, strictness, coverage=1.0):
    chance = np.where(passes, 1 - strictness, np.where(seems_fine, 0.95, leniency))
    verdict = np.where(rng.random(3000) < chance, "pass", "fail")
    rows = pd.DataFrame({"item": items, "judge": judge, "verdict": verdict})
    return rows[rng.random(3000) < coverage]


frame = pd.concat(
    [
        verdicts("large", 0.05, 0.03),
        verdicts("medium", 0.2, 0.05),
        verdicts("small", 0.45, 0.08),
        verdicts("tiny", 0.7, 0.15),
        verdicts("part-time", 0.05, 0.05, coverage=0.3),
    ]
)
truth = pd.Series(np.where(passes, "pass", "fail"), items)
gold = truth.sample(100, random_state=0)

table = LongTable(frame, item="item", voter="judge", vote="verdict")
vote = MinCqMulticlassClassifier("precomputed").fit(table, gold)
answers = pd.Series(vote.predict(table), table.item_ids)

print(f"The verdicts pass {np.mean(answers == 'pass'):.1%}; the truth is {passes.mean():.1%}.")
print(estimate_prevalence(MinCqMulticlassClassifier("precomputed"), table, gold))
smaller = MinCqMulticlassClassifier("precomputed", max_voters=2).fit(table, gold)
print("The best two together:", list(smaller.named_weights_))

judges = pd.DataFrame(vote.voter_results_).sort_values("estimated_risk", ascending=False)
reach = [judges.risk - judges.risk_low, judges.risk_high - judges.risk]
figure, ax = plt.subplots(figsize=(6.4, 3.2), layout="constrained")
ax.errorbar(judges.risk, judges.name, xerr=reach, fmt="o", label="on the labels, with 95% interval")
ax.plot(judges.estimated_risk, judges.name, "x", label="estimated on all its verdicts")
ax.set(xlabel="Error rate", xlim=(0, None))
ax.legend(loc="upper right")
plt.show()
