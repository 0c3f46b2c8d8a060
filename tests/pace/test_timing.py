"""The control loop under latency, what rules see through it, and the broker in the background."""

import threading
import time
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pace import ChunkBroker, Executor, FixedHorizon, PlanError
from pace.context import Prediction
from pace.filters import Blend, LowPass, TemporalEnsemble
from pace.rivals import Aac, ChunkTrust, calibrate_motion
from pace.samplers import Bid, RealTimeChunking
from pace.timing import ControlLoop, Latency

LENGTH = 20


class Scripted:
    def __init__(self, horizons):
        self.horizons, self.contexts = horizons, []

    def horizon(self, chunk, context):
        self.contexts.append(context)
        return self.horizons[len(self.contexts) % len(self.horizons)]


def run(executor, latency, ticks=60, width=1):
    """The policy counts on from the actions executed so far, so that any slip in timing breaks the count."""
    loop, given = ControlLoop(executor, latency), []

    def look():
        chunk = np.tile(len(executor.executed) + np.arange(LENGTH, dtype=float)[:, None], width)
        return None, lambda indices, *_: [Prediction(chunk, {"trace": np.ones((10, LENGTH, width))}) for _ in indices]

    for _ in range(ticks):
        given.append(None if (action := loop.tick(look)) is None else action[0])
    return loop, given


@given(
    st.lists(st.integers(1, LENGTH), min_size=1),
    st.integers(0, LENGTH // 2),
    st.sampled_from([None, Blend, TemporalEnsemble]),
)
def test_asynchronous_chunks_join_with_no_gap_or_repeat_whatever_the_rule_chooses(horizons, delay, kind):
    loop, given = run(Executor(rule := Scripted(horizons), kind and kind()), Latency(delay, "async"))
    assert given == pytest.approx(range(60))
    assert loop.horizons == [np.clip(made.horizon, max(delay, 1), LENGTH - delay) for made in loop.decisions]
    assert [made.step for made in loop.decisions] == np.cumsum([0, *loop.horizons])[:-1].tolist()
    for context in rule.contexts:
        assert context.executed[:, 0] == pytest.approx(range(context.step))
        assert context.remaining[:, 0] == pytest.approx(range(context.step, context.step + len(context.remaining)))
        assert len(context.remaining) >= context.delay == delay


def test_waiting_holds_after_each_look_but_the_first_and_then_starts_the_chunk_from_its_beginning():
    assert run(Executor(FixedHorizon(3)), Latency(2, "wait"), 11)[1] == [0, 1, 2, None, None, 3, 4, 5, None, None, 6]


@pytest.mark.parametrize("sampler", [None, Bid(), RealTimeChunking()])
@pytest.mark.parametrize("rule", [Aac(30.0), ChunkTrust(5), FixedHorizon(7)])
def test_samplers_compose_with_any_rule_and_filter(rule, sampler):
    given = run(Executor(rule, LowPass(), sampler), Latency(3, "async"), width=14)[1]
    assert (np.diff(given) > 0).all()


def test_a_second_parameter_of_a_rules_own_is_not_given_the_context():
    class Old:
        def horizon(self, chunk, verbose=False):
            return 1 if verbose else 2

    assert len(Executor(Old()).plan(np.zeros((5, 1)))) == 2


def test_a_rule_that_needs_the_policy_cannot_run_on_a_chunk_alone():
    with pytest.raises(PlanError, match="needs the policy itself"):
        Executor(Aac(1.0)).plan(np.zeros((50, 14)))


def test_aac_runs_to_where_samples_part_or_until_the_arm_has_moved_far_enough():
    steady = np.outer(np.arange(50), np.eye(14)[0]) / 100
    noise = np.random.default_rng(0)

    def policy(observation):
        return steady + (np.arange(50) >= 17)[:, None] * noise.normal(0, 0.001, (50, 14)) * 9

    assert calibrate_motion([steady], 10) == pytest.approx(0.1)
    for motion, horizon in (0.055, 17), (99.0, 50):
        (broker := ChunkBroker(policy, Aac(motion))).infer({})
        assert broker.horizons == [horizon]


class SlowPolicy:
    """Takes `seconds` of a fake clock that only `control` advances. Its chunks count on from the observed tick."""

    def __init__(self, seconds):
        self.seconds, self.now, self.ready_at, self.error = seconds, Fraction(0), None, None
        self.changed = threading.Condition()
        self.opening = True  # the broker waits for this chunk, so no time can pass meanwhile

    def infer(self, observation):
        is_opening, self.opening = self.opening, False
        if not is_opening:
            with self.changed:
                self.ready_at = self.now + self.seconds
                self.changed.wait_for(lambda: self.now >= self.ready_at)
                self.ready_at = None
            if self.error:
                raise self.error
        return observation["position"] + 1 + np.arange(50.0)[:, None]

    def control(self, broker, ticks, position=-1.0):
        """Run a 30 Hz loop, and return its actions."""
        actions, observation = [], {}
        for _ in range(ticks):
            observation["position"] = position  # one buffer, as drivers have
            actions.append(position := broker.infer(observation)["actions"][0])
            self.settle(broker)
            with self.changed:
                self.now += Fraction(1, 30)
                self.changed.notify()
            self.settle(broker)
        return actions

    def settle(self, broker):
        deadline = time.monotonic() + 60
        while broker.busy and not (self.ready_at or 0) > self.now:
            assert time.monotonic() < deadline
            time.sleep(0.0005)


@pytest.mark.parametrize("horizon", [1, 25, 50])
def test_in_the_background_a_100_ms_policy_misses_no_tick_at_30_hz(horizon):
    policy = SlowPolicy(Fraction(1, 10))
    broker = ChunkBroker(policy, FixedHorizon(horizon), background=True)
    assert policy.control(broker, 200) == list(range(200))
    assert (broker.held, broker.delay, set(broker.horizons)) == (0, 4, {np.clip(horizon, 4, 46)})


def test_when_the_plan_runs_out_the_arm_holds_and_then_carries_on_without_a_jump():
    policy = SlowPolicy(Fraction(2))
    broker = ChunkBroker(policy, FixedHorizon(25), background=True)
    steps = np.diff(policy.control(broker, 300))
    assert (set(steps), broker.held) == ({0, 1}, (steps == 0).sum())
    assert steps.sum() > 100


def test_an_error_in_the_background_is_raised_in_the_caller_and_the_next_call_asks_again():
    policy = SlowPolicy(Fraction(1, 10))
    policy.error, broker = ConnectionError("gone"), ChunkBroker(policy, FixedHorizon(25), background=True)
    with pytest.raises(ConnectionError, match="gone"):
        policy.control(broker, 10)
    policy.error, policy.opening = None, True
    assert policy.control(broker, 60, position=2.0) == list(range(3, 63))


def test_a_reset_drops_the_query_under_way():
    broker = ChunkBroker(lambda obs: np.full((50, 1), obs), FixedHorizon(2), background=True)
    broker.infer(1.0)
    broker.reset()
    assert {broker.infer(2.0)["actions"][0] for _ in range(20)} == {2.0}


def test_a_sampler_that_needs_more_than_the_policy_gives_is_refused():
    with pytest.raises(ValueError, match="RealTimeChunking needs guidance"):
        ChunkBroker(lambda obs: None, FixedHorizon(5), sampler=RealTimeChunking())
