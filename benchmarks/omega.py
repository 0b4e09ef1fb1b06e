"""What a search over ω gains in test error, on the soft votes of the multiclass sets."""

import protocol
import votes
from accuracy import OFFSETS
from report import print_means, print_table, record, summary
from sklearn.model_selection import GridSearchCV

from mincq_multiclass import MinCqMulticlassClassifier, cbound_scorer

BASELINE = "no search"
GRID = {"omega": [2, 5, 10]}


def figures(data: votes.Split) -> dict[tuple[str, str], float]:
    vote = MinCqMulticlassClassifier("precomputed")
    models = {
        BASELINE: vote,
        "by the C-bound": GridSearchCV(vote, GRID, scoring=cbound_scorer, cv=3),
        "by accuracy": GridSearchCV(vote, GRID, cv=3),
    }
    found = {}
    for name, model in models.items():
        predicted = model.fit(votes.named(data.votes), data.y).predict(votes.named(data.test))
        found["error", name] = (predicted != data.y_test).mean()
    return found


if __name__ == "__main__":
    arguments = protocol.parser(__doc__).parse_args()
    sets = protocol.load(arguments.data, "multiclass")
    errors = votes.mean_figures(figures, sets, arguments.cache)["error"]
    print_means("Error", errors)
    rows = []
    for name in errors.columns.drop(BASELINE):
        gains = 100 * (errors[BASELINE] - errors[name])
        ratios = (errors[name] + OFFSETS["error"]) / (errors[BASELINE] + OFFSETS["error"])
        points = f"{gains.mean():.2f} ({gains.min():.2f} to {gains.max():.2f})"
        rows.append([name, points, summary(ratios), record(ratios)])
    header = ["search", "gain, in points", f"error ÷ {BASELINE}", "wins–ties–losses"]
    print_table("What the search gains", header, rows)
