"""Real juries, crowds and labelling rules, with no labels, a few, or half of the rows.

Our vote has its default settings. Where it refuses, and asks for `classes`, it is given them.
"""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import protocol
from crowdkit.aggregation import DawidSkene, MajorityVote
from crowdkit.aggregation.utils import get_accuracy
from measure import Row
from peers import STRENGTHS, log_loss
from report import geometric_mean, print_means, print_table, record, summary
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.utils.parallel import Parallel, delayed
from stored import Pool, load_pools

from mincq_multiclass import MinCqMulticlassClassifier, MinCqMultiLabelClassifier

SIZES = {"0 labels": 0, "10": 10, "25": 25, "50": 50, "200": 200, "half": None}
OFFSETS = {"error": 0.01, "log loss": 0.03}
BASELINE = "majority"
OURS = "ours"
TOLD = "ours, with classes"
LEAST_VOTES = 10


def error(probabilities: np.ndarray, y: np.ndarray) -> float:
    """Compute the error rate, with classes that tie sharing the credit."""
    is_top = probabilities >= probabilities.max(axis=1, keepdims=True) - 1e-12
    credit = is_top[np.arange(len(y)), y] / is_top.sum(axis=1)
    return 1 - credit.mean()


LOSSES = {"error": error, "log loss": log_loss}


def ours(pool: Pool, labelled: np.ndarray, **options: object) -> np.ndarray:
    """Fit on the votes of all the rows, and return the test rows' probabilities."""
    vote = MinCqMulticlassClassifier("precomputed", **options)
    vote.fit(pool.table(), pool.partial_y(labelled) if len(labelled) else None)
    probabilities = np.zeros((len(pool.test), pool.n_classes))
    probabilities[:, vote.classes_.astype(int)] = vote.predict_proba(pool.table()[pool.test])
    return probabilities


def crowd_kit(pool: Pool, labelled: np.ndarray) -> dict[str, np.ndarray]:
    """Return the test probabilities of its two methods, which get all the votes and the gold."""
    tasks, workers = np.nonzero(pool.votes >= 0)
    answers = pd.DataFrame({"task": tasks, "worker": workers, "label": pool.votes[tasks, workers]})
    gold = pd.Series(pool.y[labelled], index=labelled)
    gold = gold[gold.index.isin(tasks) & gold.isin(answers["label"])]

    if len(gold):
        skills = get_accuracy(answers, gold, by="worker")
        majority = MajorityVote(on_missing_skill="value", default_skill=skills.mean())
        majority.fit(answers, skills)
    else:
        majority = MajorityVote().fit(answers)
    dawid_skene = DawidSkene().fit(answers, gold if len(gold) else None)

    def on_test_rows(model: MajorityVote | DawidSkene, prior: np.ndarray) -> np.ndarray:
        found = model.probas_.reindex(index=pool.test, columns=range(pool.n_classes))
        found = found.fillna(0).to_numpy(float)
        return np.where(found.any(axis=1, keepdims=True), found, prior / prior.sum())

    # crowd-kit has no answer for a row with no vote, so such a row gets the classes' shares.
    gold_counts = np.bincount(pool.y[labelled], minlength=pool.n_classes) + 1
    learned_prior = dawid_skene.priors_.reindex(range(pool.n_classes), fill_value=0).to_numpy()
    return {
        "MajorityVote": on_test_rows(majority, gold_counts),
        "DawidSkene": on_test_rows(dawid_skene, learned_prior),
    }


def logistic(
    X: np.ndarray, y: np.ndarray, X_test: np.ndarray, n_classes: int, C: float
) -> np.ndarray:
    probabilities = np.zeros((len(X_test), n_classes))
    if len(set(y)) == 1:
        probabilities[:, y[0]] = 1
        return probabilities
    model = LogisticRegression(C=C, max_iter=1000).fit(X, y)
    probabilities[:, model.classes_] = model.predict_proba(X_test)
    return probabilities


def stacking(pool: Pool, labelled: np.ndarray) -> dict[str, np.ndarray]:
    """Stack one-hot votes with C = 1, and with the C that five folds find best for each loss."""
    features = pool.shares().reshape(len(pool.y), -1)
    X, y = features[labelled], pool.y[labelled]
    tried = np.zeros((len(STRENGTHS), len(X), pool.n_classes))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        for i, C in enumerate(STRENGTHS):
            tried[i, test] = logistic(X[train], y[train], X[test], pool.n_classes, C)
    strengths = {"plain": 1}
    for name, loss in LOSSES.items():
        strengths[name] = STRENGTHS[np.argmin([loss(p, y) for p in tried])]
    X_test = features[pool.test]
    return {name: logistic(X, y, X_test, pool.n_classes, C) for name, C in strengths.items()}


def figures(pool: Pool, size: int | None, draw: int) -> dict[tuple[str, str], float]:
    warnings.simplefilter("ignore")  # of few labels, silent voters and peers that do not converge
    labelled = pool.draw_labelled(size, draw)
    methods = {
        BASELINE: pool.mean_shares()[pool.test],
        **crowd_kit(pool, labelled),
        TOLD: ours(pool, labelled, classes=range(pool.n_classes)),
    }
    try:
        methods[OURS] = ours(pool, labelled)
    except ValueError as refusal:
        if "classes" not in str(refusal):
            raise
        print(f"Refused without classes, with {len(labelled)} labels: {refusal}")
        methods[OURS] = methods[TOLD]
    stacked = stacking(pool, labelled) if len(labelled) else None
    found = {}
    for figure, loss in LOSSES.items():
        if stacked:
            methods |= {"stacking": stacked["plain"], "tuned stacking": stacked[figure]}
        found |= {(figure, name): loss(p, pool.y[pool.test]) for name, p in methods.items()}
    return found


def all_figures(pools: dict[str, Pool], size: int | None) -> pd.DataFrame:
    """Make a row for each pool and draw. A small size has three draws."""
    plan = [(name, draw) for name in pools for draw in (protocol.SEEDS if size else [0])]
    runs = Parallel(n_jobs=-1)(delayed(figures)(pools[name], size, draw) for name, draw in plan)
    table = pd.DataFrame(runs, index=[name for name, _ in plan])
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    return table


def print_by_size(
    title: str, losses: dict[str, pd.DataFrame], cell: Callable[[pd.DataFrame, str], str]
) -> None:
    """Print a row for each method and a column for each number of labels."""
    rows = (
        [method, *(cell(table, method) if method in table else "" for table in losses.values())]
        for method in losses["half"]
    )
    print_table(title, ["", *losses], rows)


def over_baseline(losses: pd.DataFrame, method: str) -> str:
    return summary(losses[method] / losses[BASELINE])


def mean_loss(losses: pd.DataFrame, method: str) -> str:
    return f"{geometric_mean(losses[method])[0]:.3f}"


def ours_over(losses: pd.DataFrame, method: str) -> str:
    ratios = losses[OURS] / losses[method]
    return f"{summary(ratios)} ({record(ratios)})"


def clear_losses(losses: pd.DataFrame, method: str) -> str:
    ratios = losses[OURS] / losses[method]
    return ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios[ratios > 1.05].items())


def print_comparison(pools: dict[str, Pool]) -> None:
    tables = {}
    for title, size in SIZES.items():
        tables[title] = all_figures(pools, size).groupby(level=0).mean()
        for figure in OFFSETS:
            print_means(f"{figure.capitalize()}: {title}", tables[title][figure])
    for figure, offset in OFFSETS.items():
        losses = {title: table[figure] + offset for title, table in tables.items()}
        title = f"{figure.capitalize()} + {offset}"
        print_by_size(f"{title}: geometric mean", losses, mean_loss)
        print_by_size(f"{title}: ÷ the majority's", losses, over_baseline)
        print_by_size(f"{title}: ours ÷ it (wins–ties–losses)", losses, ours_over)
        print_by_size(f"{title}: where ours is over 5% higher", losses, clear_losses)


def worker_rankings(crowds: dict[str, Pool]) -> Iterator[Row]:
    """Compare `estimated_risk`, from no labels, with each worker's true error rate."""
    correlations = []
    for name, crowd in crowds.items():
        vote = MinCqMulticlassClassifier("precomputed").fit(crowd.table(), None)
        voted = crowd.votes >= 0
        n_votes = voted.sum(axis=0)
        n_wrong = (voted & (crowd.votes != crowd.y[:, None])).sum(axis=0)
        busy = n_votes >= LEAST_VOTES
        estimated = vote.voter_results_["estimated_risk"]
        correlations.append(spearmanr(estimated[busy], n_wrong[busy] / n_votes[busy]).statistic)
        yield [name, str(busy.sum()), f"{correlations[-1]:.3f}"]
    yield ["**mean**", "", f"{np.mean(correlations):.3f}"]


def tagging_crowd(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Simulate votes of shape (items, raters, tags), NaN where a rater did not look, and Y."""
    n_items, n_raters, n_tags, raters_per_item = 1100, 80, 28, 3
    rng = np.random.default_rng(seed)
    frequencies = 0.25 / np.arange(1, n_tags + 1) ** 0.8
    Y = rng.random((n_items, n_tags)) < frequencies
    recalls = rng.uniform(0.55, 0.9, n_raters)
    chances = np.where(Y[:, None], recalls[:, None], 0.02)
    tags = rng.random(chances.shape) < chances
    turns = rng.random((n_items, n_raters)).argsort(axis=1)
    return np.where(turns[..., None] < raters_per_item, tags, np.nan), Y.astype(int)


def tagging_scores(seed: int) -> dict[str, float]:
    """Compute the micro-F1 on the 1,000 items that never get a label."""
    n_gold = 100
    X, Y = tagging_crowd(seed)
    gold = np.full(Y.shape, np.nan)
    gold[:n_gold] = Y[:n_gold]
    predictions = {BASELINE: np.nanmean(X[n_gold:], axis=1) > 0.5}
    fits = {
        "no labels": (X, None),
        "100 labelled items alone": (X[:n_gold], Y[:n_gold]),
        "the whole table, with those 100": (X, gold),
    }
    for name, data in fits.items():
        predictions[name] = MinCqMultiLabelClassifier("precomputed").fit(*data).predict(X[n_gold:])
    return {name: f1_score(Y[n_gold:], tags, average="micro") for name, tags in predictions.items()}


if __name__ == "__main__":
    folder = protocol.parser(__doc__).parse_args().data
    pools = {name: pool for name, pool in load_pools(folder).items() if pool.is_hard}
    crowds = {name: pool for name, pool in pools.items() if name.startswith("crowd")}
    print_table("Ranking the workers", ["crowd", "workers", "Spearman"], worker_rankings(crowds))
    scores = pd.DataFrame([tagging_scores(seed) for seed in range(5)])
    print_means("A simulated crowd that gives tags: micro-F1, by seed", scores)
    print_comparison(pools)
