"""32 random candidates: a race down to 8, beside searches and stacking of the same candidates.

Every method trains on one core. A search picks its winner by the figure that it is judged on;
the halving search, which takes one score, picks by accuracy.
"""

import time
import warnings

import numpy as np
import pandas as pd
import peers
import protocol
import votes
from accuracy import OFFSETS
from report import print_ratios
from scipy.stats import loguniform, randint, uniform
from sklearn.base import clone
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import HalvingRandomSearchCV, RandomizedSearchCV, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.parallel import Parallel, delayed

from mincq_multiclass import MinCqMulticlassClassifier, voters_from

N_CANDIDATES = 32
BUDGET = 8
# Wider sets, and those with more classes, would take hours.
MAX_FEATURES, MAX_CLASSES = 40, 10
OURS = "race, classwise"
MODEL = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])


def families(seed: int) -> list[dict]:
    forests = {"max_features": uniform(0.1, 0.6), "min_samples_leaf": randint(1, 6)}
    spaces = [
        (LogisticRegression(max_iter=300), {"C": loguniform(0.01, 100)}),
        (
            KNeighborsClassifier(),
            {"n_neighbors": randint(1, 30), "weights": ["uniform", "distance"]},
        ),
        (
            DecisionTreeClassifier(random_state=seed),
            {"max_depth": randint(3, 20), "min_samples_leaf": randint(1, 20)},
        ),
        (RandomForestClassifier(40, random_state=seed), forests),
        (ExtraTreesClassifier(40, random_state=seed), forests),
        (
            HistGradientBoostingClassifier(max_iter=20, l2_regularization=1, random_state=seed),
            {"learning_rate": loguniform(0.05, 0.5), "max_leaf_nodes": randint(4, 24)},
        ),
        (
            MLPClassifier(max_iter=50, random_state=seed),
            {
                "hidden_layer_sizes": [16, 32, 64],
                "alpha": loguniform(1e-5, 1),
                "learning_rate_init": loguniform(1e-3, 3e-2),
            },
        ),
    ]
    return [
        {"model": [model]} | {f"model__{k}": v for k, v in space.items()} for model, space in spaces
    ]


def make_search(seed: int) -> RandomizedSearchCV:
    scoring = ["accuracy", "neg_log_loss"]
    return RandomizedSearchCV(
        MODEL,
        families(seed),
        n_iter=N_CANDIDATES,
        scoring=scoring,
        refit="accuracy",
        random_state=seed,
    )


def timed(function, *arguments: object, **options: object) -> tuple[object, float]:
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def run_peers(X, X_test, y, y_test, seed: int) -> dict:
    """The searches, and every candidate's votes."""
    models = [model for _, model in voters_from(make_search(seed))]
    halving = HalvingRandomSearchCV(
        MODEL, families(seed), n_candidates=N_CANDIDATES, min_resources="exhaust", random_state=seed
    )
    search, search_time = timed(make_search(seed).fit, X, y)
    halving, halving_time = timed(halving.fit, X, y)
    on_folds = [timed(cross_val_predict, m, X, y, method="predict_proba") for m in models]
    refits = [timed(clone(model).fit, X, y) for model in models]
    test = np.stack([model.predict_proba(X_test) for model, _ in refits], axis=1)
    return {
        "split": votes.Split(np.stack([p for p, _ in on_folds], axis=1), y, test, y_test),
        "winners": [search.best_index_, search.cv_results_["rank_test_neg_log_loss"].argmin()],
        "search time": search_time,
        "halving": (halving.predict_proba(X_test), halving_time),
        "folds time": sum(took for _, took in on_folds),
        "refit times": np.array([took for _, took in refits]),
    }


def figures(X: np.ndarray, y: np.ndarray, seed: int) -> dict[tuple[str, str], float]:
    warnings.simplefilter("ignore")
    X, X_test, y, y_test = votes.multiclass_split(X, y, seed)
    found = run_peers(X, X_test, y, y_test, seed)
    data = found["split"]
    options = {"voting": "soft", "calibration": "classwise", "max_voters": BUDGET}
    race = MinCqMulticlassClassifier(voters_from(make_search(seed)), race=True, **options)
    race, race_time = timed(race.fit, X, y)
    whole, whole_time = timed(
        MinCqMulticlassClassifier("precomputed", **options).fit, votes.named(data.votes), y
    )
    whole_time += found["folds time"] + sum(
        found["refit times"][int(n[1:])] for n in whole.named_weights_
    )
    stacked, stacking_time = timed(peers.stacking, data)
    methods = {
        "RandomizedSearchCV": (data.test[:, found["winners"][0]], found["search time"]),
        "HalvingRandomSearchCV": found["halving"],
        "stacking of all": (
            stacked,
            stacking_time + found["folds time"] + found["refit times"].sum(),
        ),
        "no race, classwise": (whole.predict_proba(votes.named(data.test)), whole_time),
        OURS: (race.predict_proba(X_test), race_time),
    }
    table = {}
    for name, (probabilities, took) in methods.items():
        table["error", name] = peers.error(probabilities, y_test) + OFFSETS["error"]
        if name == "RandomizedSearchCV":
            probabilities = data.test[:, found["winners"][1]]
        table["log loss", name] = peers.log_loss(probabilities, y_test) + OFFSETS["log loss"]
        table["training time", name] = took
    return table


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument(
        "--splits", type=int, default=len(protocol.SEEDS), help="how many for each set"
    )
    arguments = parser.parse_args()
    sets = protocol.load(arguments.data, "multiclass")
    names = [
        n for n, (X, y) in sets.items() if X.shape[1] <= MAX_FEATURES and y.max() < MAX_CLASSES
    ]
    plan = [(name, seed) for seed in protocol.SEEDS[: arguments.splits] for name in names]
    # Each split has its own draw of candidates.
    jobs = (delayed(figures)(*sets[name], 100 * seed + names.index(name)) for name, seed in plan)
    table = pd.DataFrame(Parallel(n_jobs=-1)(jobs), index=[name for name, _ in plan])
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    table = table.groupby(level=0).mean()
    for title in "error", "log loss", "training time":
        print_ratios(f"{title.capitalize()}, on {len(names)} sets", table[title], OURS)
