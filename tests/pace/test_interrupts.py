"""A rule that watches while a chunk runs, in the control loop and in the broker."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from pace import ChunkBroker, Executor, FixedHorizon, PlanError
from pace.filters import Blend
from pace.rivals import AutoHorizon, Surprise


class Watcher:
    def __init__(self, answer):
        self.answer, self.seen = answer, []

    def horizon(self, chunk):
        return 20

    def interrupt(self, context):
        self.seen.append((context.observation, context.index, len(context.remaining)))
        return self.answer(context)


def ramp(observation):
    return 100.0 * observation + np.arange(20)[:, None]


@pytest.mark.parametrize("action_filter", [None, Blend])
def test_a_broker_interrupted_at_every_seventh_action_acts_as_a_horizon_of_seven(action_filter):
    rule = Watcher(lambda context: np.bool_(context.index == 7))
    watching, fixed = (ChunkBroker(ramp, one, action_filter and action_filter()) for one in (rule, FixedHorizon(7)))
    for tick in range(30):
        assert watching.infer(tick)["actions"] == fixed.infer(tick)["actions"]
    assert watching.horizons == [7, 7, 7, 7, 20]
    assert rule.seen == [(tick, (tick - 1) % 7 + 1, 19 - (tick - 1) % 7) for tick in range(1, 30)]


def test_it_is_not_asked_before_a_chunks_first_action_or_once_the_horizon_is_over():
    broker = ChunkBroker(ramp, rule := Watcher(lambda context: None))
    for tick in range(41):
        broker.infer(tick)
    assert [tick for tick, _, _ in rule.seen] == [tick for tick in range(40) if tick % 20]


def test_in_the_background_the_old_plan_runs_on_and_nothing_is_asked_meanwhile():
    def counting(tick):
        time.sleep(0.005)
        return tick + np.arange(50.0)[:, None]

    rule = Watcher(lambda context: not broker.busy and context.index >= 3)
    broker = ChunkBroker(counting, rule, background=True)
    for tick in range(40):
        assert broker.infer(tick)["actions"] == tick
        while tick % 2 and broker.busy:
            time.sleep(0.001)
    assert len(broker.horizons) > 8
    assert max(index for _, index, _ in rule.seen) <= max(3, broker.delay)


@pytest.mark.parametrize(
    ("answer", "background", "message"),
    [(lambda context: 7, False, "True or False, not 7"), (lambda context: context.sample(1), True, "cannot draw")],
)
def test_a_wrong_answer_and_a_sample_that_would_take_no_time_are_refused(answer, background, message):
    broker = ChunkBroker(ramp, Watcher(answer), background=background)
    with pytest.raises(PlanError, match=message):
        for tick in range(19):
            broker.infer(tick)
            time.sleep(0.02 * background)


def test_a_bare_chunk_cannot_be_watched():
    with pytest.raises(PlanError, match="watches"):
        Executor(Watcher(bool)).plan(ramp(0))


def test_the_broker_passes_on_whatever_else_the_policy_returns():
    def policy(observation):
        return {"actions": ramp(observation), "attention": np.tile(np.eye(20)[0], (20, 1))}

    with pytest.raises(ValueError, match="needs attention"):
        ChunkBroker(policy, AutoHorizon())
    policy.gives = ("attention",)
    (broker := ChunkBroker(policy, AutoHorizon())).infer(0)
    assert broker.horizons == [1]


@pytest.mark.parametrize(
    ("opening", "offset", "horizons"), [(1, 0.01, [8, 8, 25]), (0, 0.01, [25]), (0, 0.4, [8, 8, 25])]
)
def test_surprise_looks_again_when_an_object_moves_unless_a_gripper_has_it(opening, offset, horizons):
    broker = ChunkBroker(lambda observation: np.zeros((50, 14)), Surprise())
    for tick in range(20):
        objects = np.r_[0.002 * tick, np.zeros(11), offset, 0, 0, 1, 1, 1]
        broker.infer(SimpleNamespace(objects=objects, state=np.r_[np.zeros(6), opening, np.zeros(6), 1]))
    assert broker.horizons == horizons
