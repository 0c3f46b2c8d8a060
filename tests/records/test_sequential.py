import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from records.sequential import Comparison, _log_capital, compare

rounds = st.lists(st.lists(st.integers(-1, 1), min_size=20, max_size=20), min_size=1, max_size=12)
chances = st.tuples(st.floats(0, 1), st.floats(0, 1))


def compared(rounds, **options):
    comparison = Comparison(**options)
    for differences in rounds:
        comparison.add_round(differences)
    return comparison


@given(st.lists(chances, min_size=1, max_size=3))
def test_a_round_is_never_a_winning_bet_at_the_true_mean_however_tasks_differ(tasks):
    mean = sum(ours - theirs for ours, theirs in tasks) / len(tasks)
    laws = [((1 - a) * b, a * b + (1 - a) * (1 - b), a * (1 - b)) for a, b in tasks]
    expected = sum(
        math.prod(law[outcome] for law, outcome in zip(laws, outcomes, strict=True))
        * math.exp(_log_capital(tuple(map(outcomes.count, range(3))), max(mean, -0.999)))
        for outcomes in itertools.product(range(3), repeat=len(tasks))
    )
    assert expected <= 1 + 1e-9


@given(rounds, st.floats(0, 0.5))
def test_the_verdict_agrees_with_the_interval_and_the_p_value_and_is_symmetric(rounds, margin):
    comparison = compared(rounds, margin=margin)
    found, mirrored = comparison.estimate(), compared([[-x for x in row] for row in rounds], margin=margin).estimate()
    assert (mirrored.low, mirrored.high) == pytest.approx((-found.high, -found.low))
    assert -1 <= found.low <= found.value <= found.high <= 1
    if comparison.verdict is None:
        assert found.low <= 0 <= found.high and comparison.p_value() > 0.05
    elif comparison.verdict != "alike":
        assert comparison.p_value() <= 0.05


@pytest.mark.parametrize(("row", "verdict"), [([1, 0, 0, 0], "higher"), ([-1, 0, 0, 0], "lower"), ([0] * 4, "alike")])
def test_each_verdict_comes_with_enough_rounds_and_not_before(row, verdict):
    assert (compared([row] * 5).verdict, compared([row] * 100).verdict) == (None, verdict)


def test_stored_outcomes_are_compared_up_to_the_first_round_that_any_job_lacks():
    won, lost = dict.fromkeys(range(40), True), dict.fromkeys(range(40), False)
    gap = {episode: success for episode, success in lost.items() if episode != 30}
    found, expected = compare([(won, lost), (won, gap)], level=0.025, margin=2), compared([[1, 1]] * 30, level=0.025)
    assert found == expected
    assert (found.rounds, found.verdict) == (30, "higher")
    assert compared([[1, 1]] * (found.decided_in - 1), level=0.025).verdict is None
