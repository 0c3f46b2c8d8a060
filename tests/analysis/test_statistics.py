import itertools

import numpy as np
import pytest
from scipy.stats import binomtest

from analysis.stats import intervals as stats
from scripts.interval_coverage import Case, simulate, simulate_trainings


@pytest.mark.parametrize("successes", [0, 1, 13, 20])
def test_without_repeats_the_interval_is_wilsons(successes):
    found = stats.rate([stats.Scenes.of(np.arange(20) < successes)])
    assert (found.low, found.high) == pytest.approx(binomtest(successes, 20).proportion_ci(method="wilson"))


def test_repeats_that_always_agree_add_nothing():
    once = np.arange(100) < 60
    assert stats.rate([stats.Scenes.of(np.tile(once, 3), np.tile(np.arange(100), 3))]) == stats.rate(
        [stats.Scenes.of(once)]
    )


@pytest.mark.parametrize(
    "case",
    [
        Case(1, 50, 1, 0.0, (0.6, 0.5)),
        Case(1, 100, 3, 0.9, (0.6, 0.5)),
        Case(1, 100, 3, 0.8, (0.98, 0.96)),
        Case(1, 50, 1, 0.0, (0.02, 0.02)),
        Case(5, 20, 3, 0.8, (0.6, 0.6)),
    ],
)
def test_intervals_cover_about_95_percent(case):
    found = simulate(case, 300, np.random.default_rng(0))
    extreme = not 0.1 < case.rates[0] < 0.9  # there they may err wide
    for name in "rate", "paired":
        assert 0.91 <= found[name] <= (1 if extreme else 0.985)
    if case.correlation == 0.9:
        assert found["naive"] < 0.88
    if case.rates[0] == case.rates[1]:
        assert found["rejected"] <= 0.08


def test_one_episode_per_scene_gives_mcnemars_exact_test():
    changes = stats.Scenes.of([1] * 9 + [-1] * 2 + [0] * 39)
    found = stats.paired_difference([changes], np.random.default_rng(0), binary=True)
    assert (found.value, found.p) == pytest.approx((0.14, binomtest(2, 11).pvalue))


def p_value(*tasks):
    return stats.paired_difference(list(map(stats.Scenes.of, tasks)), np.random.default_rng(0), binary=True).p


def test_four_wins_are_not_significant_on_tasks_of_unequal_size():
    assert p_value([1] * 2 + [0] * 48, [1] * 2 + [0] * 47) == pytest.approx(0.125)


@pytest.mark.parametrize(("seed", "count"), [(0, 3), (1, 4), (2, 5), (3, 16), (4, 16)])
def test_the_p_value_is_the_share_of_sign_patterns_as_extreme(seed, count):
    rng = np.random.default_rng(seed)
    tasks = [[*rng.choice([-1, 1, 1], 16 // count), *[0] * (5 + 3 * task)] for task in range(count)]
    terms = np.array([change / len(task) for task in tasks for change in task if change])
    sums = np.array(list(itertools.product([-1, 1], repeat=len(terms)))) @ terms
    drawn = count == 16  # too many sizes to list
    assert p_value(*tasks) == pytest.approx(np.mean(abs(sums) >= abs(terms.sum()) - 1e-12), abs=0.01 if drawn else 1e-9)


@pytest.mark.parametrize("spread", [0.0, 0.4])
def test_the_interval_over_training_runs_covers_their_spread(spread):
    found = simulate_trainings(3, spread, 300, np.random.default_rng(0))
    assert found["pooled"] >= 0.93
    assert spread == 0 or found["scenes only"] < 0.8


def test_holm_and_the_episodes_needed_have_their_textbook_values():
    assert stats.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert stats.episodes_needed(0.5, standard_error=0.1, episodes=100) == 32  # an effect of half a deviation
    assert stats.episodes_needed(0.1, standard_error=0, episodes=100) == 71  # the rules must disagree that often
