"""
From a crowd's export to answers
================================

Three hundred simulated workers label 4,000 pictures, four to a picture, and some of them only
guess. Three lines turn the export into an answer for each picture, with some true labels or none.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from mincq_multiclass import LongTable, MinCqMulticlassClassifier

rng = np.random.default_rng(0)
animals = ["cat", "dog", "fox", "owl"]
truth = pd.Series(rng.choice(animals, 4000), [f"{i}.jpg" for i in range(4000)])
skills = rng.choice([0.05, 0.6, 0.9], 300)
workers = np.concatenate([rng.choice(300, 4, replace=False) for _ in truth])
knows = rng.random(len(workers)) < skills[workers]
labels = np.where(knows, truth.repeat(4), rng.choice(animals, len(workers)))
frame = pd.DataFrame({"task": truth.index.repeat(4), "worker": workers, "label": labels})

commonest = pd.crosstab(frame.task, frame.label).idxmax(axis=1)
unlabelled = truth[200:]
errors = {"the commonest answer": np.mean(commonest[unlabelled.index] != unlabelled)}
for name, gold in {"no label": None, "200 labels": truth[:200]}.items():
    table = LongTable(frame, item="task", voter="worker", vote="label")
    vote = MinCqMulticlassClassifier("precomputed").fit(table, gold)
    answers = pd.Series(vote.predict(table), table.item_ids)

    errors[f"the vote, with {name}"] = np.mean(answers[unlabelled.index] != unlabelled)

figure, ax = plt.subplots(figsize=(6.4, 2.4), layout="constrained")
bars = ax.barh(list(errors), list(errors.values()), color=["0.6", "C0", "C0"])
ax.bar_label(bars, fmt="{:.1%}", padding=3)
ax.set(xlabel="Error rate on the pictures with no label", xlim=(0, 0.35))
ax.invert_yaxis()
plt.show()
