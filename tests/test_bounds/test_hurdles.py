"""The hurdles of `max_risk`: their chance of being passed, and the promise that rests on it."""

import itertools

import numpy as np
import pytest
from scipy.stats import binom, multinomial

from mincq_multiclass._bounds.cuts import Ranking
from mincq_multiclass._bounds.hurdles import Hurdles, lowest_hurdles, widest_cut


def chance_toss_by_toss(hurdles, n, rate):
    """Follow the count of errors through every toss, and take out the runs that pass."""
    errors = np.arange(n + 1)
    running = np.r_[1.0, np.zeros(n)]
    passed = 0
    for tosses in range(1, n + 1):
        running = (1 - rate) * running + rate * np.roll(running, 1)
        for most_wrong, fewest_right in zip(*hurdles, strict=True):
            passes = (errors <= most_wrong) & (tosses - errors >= fewest_right)
            passed += running[passes].sum()
            running[passes] = 0
    return passed


@pytest.mark.parametrize("delta", [1e-12, 0.001, 0.05, 0.5])
@pytest.mark.parametrize(("n", "rate"), [(1, 0.99), (100, 0.05), (300, 0.3), (700, 0.1), (90, 0.9)])
def test_coins_pass_no_more_often_than_delta(n, rate, delta):
    hurdles = lowest_hurdles(n, rate, delta)
    exact = chance_toss_by_toss(hurdles, n, rate)
    assert exact <= delta
    assert exact <= hurdles.chance_of_passing(rate) <= exact + 1e-9
    assert (hurdles.n_rows <= n).all()


@pytest.mark.parametrize("n", [300, 3000, 100_000])
def test_nearly_all_of_delta_is_used(n):
    assert 0.048 < lowest_hurdles(n, 0.1, 0.05).chance_of_passing(0.1) <= 0.05


def test_each_hurdle_is_the_lowest_of_its_level():
    hurdles = Hurdles.at_level(0.01, 5000, 0.2)
    assert (binom.cdf(hurdles.most_wrong, hurdles.n_rows, 0.2) <= 0.01).all()
    assert (binom.cdf(hurdles.most_wrong, hurdles.n_rows - 1, 0.2) > 0.01).all()


def test_the_promise_on_every_sample_of_three_tied_groups():
    """The chance of a false certificate is summed exactly, for risks in any order."""
    n, max_risk, delta = 12, 0.4, 0.2
    scores = np.repeat([0.9, 0.7, 0.5], 2)
    wrong = np.tile([0, 1], 3)
    samples = list(itertools.combinations_with_replacement(range(6), n))
    counts = np.array([np.bincount(sample, minlength=6) for sample in samples])
    rankings = (Ranking.of(scores[[*sample]], wrong[[*sample]]) for sample in samples)
    cuts = [widest_cut(ranking, max_risk, delta) for ranking in rankings]
    found = np.array([cut is not None for cut in cuts])
    accepted = np.array([scores > cut.threshold for cut in cuts if cut])
    limits = np.array([cut.limit for cut in cuts if cut])
    worst = 0
    risks = itertools.product([0, 0.2, 0.401, 0.6, 1], repeat=3)
    for risk, sizes in itertools.product(risks, [(1, 1, 1), (8, 1, 1), (1, 8, 1), (1, 1, 8)]):
        chances = np.repeat(sizes, 2) * np.where(wrong, np.repeat(risk, 2), 1 - np.repeat(risk, 2))
        chances = chances / chances.sum()
        is_false = accepted @ (chances * wrong) > limits * (accepted @ chances)
        worst = max(worst, multinomial.pmf(counts[found], n, chances) @ is_false)
    assert delta / 2 < worst <= delta


@pytest.mark.parametrize("shape", ["flat", "zigzag", "surest are worst", "just over from halfway"])
def test_the_promise_wherever_the_errors_lie(shape):
    rng = np.random.default_rng(0)
    confidence = np.linspace(1, 0.5, 1000)
    place = np.arange(1000)
    risk = {
        "flat": np.full(1000, 0.1001),
        "zigzag": np.where(place % 100 < 10, 1, 0.0001),
        "surest are worst": np.where(place < 20, 1, 0.0817),
        "just over from halfway": np.where(place < 500, 0.099, 0.11),
    }[shape]
    failures, trials = 0, 3000
    for rows in rng.integers(1000, size=(trials, 200)):
        cut = widest_cut(Ranking.of(confidence[rows], rng.random(200) < risk[rows]), 0.1, 0.2)
        failures += cut is not None and risk[confidence > cut.threshold].mean() > cut.limit
    assert 0 < failures <= 0.2 * trials
