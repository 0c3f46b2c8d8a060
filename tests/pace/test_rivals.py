from collections import Counter

import numpy as np
import pytest
from hypothesis import given

from pace import Executor, FixedHorizon, Pace, calibrate
from pace.filters import Blend, LowPass, TemporalEnsemble
from pace.rivals import ActivePace, GripperEvents, Shuffled, above_ringing
from tests.pace.motions import bursts, chunks, wandering, with_speeds


def test_an_idle_arms_jitter_cuts_the_papers_rule_but_not_the_active_one():
    chunk = with_speeds(bursts(30), bursts(12, peak=0.02))
    assert (Pace(0.005).horizon(chunk), ActivePace(0.005).horizon(chunk)) == (12, 30)


def test_calibrating_above_the_ringing_leaves_the_real_moves():
    found = calibrate([with_speeds(bursts(20, 41, peak)) for peak in (0.01, 0.02, 2, 3)], smoothing=False)
    assert found.threshold == pytest.approx(0.01)
    assert (above_ringing(found).threshold, above_ringing(found).segments) == (pytest.approx(2), 4)


def test_shuffled_horizons_follow_the_counts_and_the_seed_and_not_the_chunk():
    def draw(seed, chunk):
        rule = Shuffled({10: 3, 40: 1})
        rule.reset(seed)
        return [rule.horizon(chunk) for _ in range(2000)]

    assert draw(1, wandering(0)) == draw(1, wandering(1)) != draw(2, wandering(0))
    assert Counter(draw(1, wandering(0))) == pytest.approx({10: 1500, 40: 500}, abs=60)


@pytest.mark.parametrize(("start", "end"), [(1, 0), (0, 1)])
def test_the_gripper_rule_executes_up_to_the_action_that_finishes_the_move(start, end):
    chunk = wandering(0)
    chunk[:, 6], chunk[:, 13] = 1, np.interp(np.arange(50), [10, 22], [start, end])
    assert (GripperEvents().horizon(chunk), GripperEvents().explain(chunk).arm) == (23, 1)
    assert GripperEvents().horizon(chunk[:20]) == 20  # still moving
    assert GripperEvents().horizon(chunk[22:]) == 28  # already there


@given(chunks)
def test_every_rival_stays_within_the_chunk(chunk):
    for rule in ActivePace(0.01), GripperEvents(), Shuffled({1: 1, 50: 1}):
        assert 1 <= rule.horizon(chunk) <= len(chunk)


def executed(action_filter, horizon, levels):
    executor = Executor(FixedHorizon(horizon), action_filter)
    executor.reset()
    return np.concatenate([executor.plan(np.full((6, 14), level))[:, 0] for level in levels])


def test_blending_fades_over_what_is_left_of_the_old_plan():
    assert executed(Blend(steps=10), 3, [0, 4]) == pytest.approx([0, 0, 0, 1, 2, 3])
    assert executed(Blend(steps=10), 6, [0, 4]) == pytest.approx([0] * 6 + [4] * 6)


def test_ensembling_weighs_the_oldest_prediction_most():
    weights = np.exp(-0.5 * np.arange(3))
    expected = [0, weights[1] / weights[:2].sum(), (weights[1] + 2 * weights[2]) / weights.sum()]
    assert executed(TemporalEnsemble(decay=0.5), 1, [0, 1, 2]) == pytest.approx(expected)
    assert executed(TemporalEnsemble(decay=0), 4, [0, 2]) == pytest.approx([0, 0, 0, 0, 1, 1, 2, 2])


def test_the_low_pass_has_a_first_order_step_response_across_chunks():
    response = 1 - np.exp(-2 * np.pi * 5 * np.arange(1, 5) / 50)
    assert executed(LowPass(cutoff=5), 2, [0, 1, 1]) == pytest.approx([0, 0, *response])


@pytest.mark.parametrize("kind", [Blend, LowPass, TemporalEnsemble])
def test_a_filter_changes_no_horizon_and_forgets_on_reset(kind):
    executor = Executor(Pace(0.05), kind())
    runs = []
    for _ in range(2):
        executor.reset()
        runs.append([executor.plan(wandering(seed)) for seed in range(5)])
    assert np.array_equal(np.concatenate(runs[0]), np.concatenate(runs[1]))
    assert list(map(len, runs[0])) == [Pace(0.05).horizon(wandering(seed)) for seed in range(5)]
