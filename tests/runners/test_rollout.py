from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from envs.base import Snapshot
from envs.catalog import STEP_LIMITS
from pace import Executor, FixedHorizon
from pace.context import Prediction
from pace.samplers import Bid
from pace.timing import Latency
from pace_actions import JOINTS
from policies.base import EVERY_STEP, PolicyError
from runners.episode.asking import seed_stream
from runners.episode.rollout import roll_out

STILL = SimpleNamespace(cameras=("head_camera",), predict=lambda observation, seed: np.zeros((50, 14)))


class Hopeless:
    """An environment that never succeeds and costs nothing."""

    space = JOINTS

    def __init__(self, limit):
        self.limit, self.steps, self.termination, self.looks = limit, 0, None, []
        self.clock = 0

    def observe(self, cameras=(), depth=(), robotwin=False):
        self.looks.append(cameras)
        return Snapshot(np.zeros(14), np.array([self.clock]), {})

    def step(self, action, counted=True):
        self.steps, self.clock = self.steps + counted, self.clock + 1
        self.termination = "step_limit" if self.steps == self.limit else None


@pytest.mark.parametrize("horizon", [1, 7, 25, 50])
def test_a_hopeless_episode_runs_exactly_its_limit_and_looks_only_at_queries(horizon):
    for limit in set(STEP_LIMITS.values()):
        env = Hopeless(limit)
        rollout = roll_out(env, STILL, Executor(FixedHorizon(horizon)), "", seed_stream("any", 0, 0))
        assert (rollout.termination, len(rollout.actions)) == ("step_limit", limit)
        assert env.looks == [STILL.cameras] * -(-limit // horizon)


def test_a_misshapen_chunk_is_the_policys_fault_and_not_an_outcome():
    policy = SimpleNamespace(predict=lambda observation, seed: np.zeros((50, 7)))
    with pytest.raises(PolicyError, match="shape"):
        roll_out(Hopeless(400), policy, Executor(FixedHorizon(5)), "", seed_stream("any", 0, 0))


def test_noise_differs_by_task_scene_repeat_and_query():
    seeds = [
        seed_stream(task, scene, repeat)(query)
        for task in "ab"
        for scene in (1, 2)
        for repeat in (0, 1)
        for query in (0, 1)
    ]
    assert len(set(seeds)) == 16


@pytest.mark.parametrize("kind", ["bfloat16", "gradients", "batch", "mapping"])
def test_a_chunk_is_taken_as_a_model_returns_it(kind):
    import torch

    zeros = torch.zeros(50, 14)
    chunk = {
        "bfloat16": zeros.bfloat16(),
        "gradients": zeros.clone().requires_grad_(),
        "batch": zeros[None],
        "mapping": {"actions": zeros},
    }[kind]
    policy = SimpleNamespace(predict=lambda observation, seed: chunk)
    rollout = roll_out(Hopeless(400), policy, Executor(FixedHorizon(50)), "", seed_stream("any", 0, 0))
    assert (rollout.termination, rollout.loop.horizons) == ("step_limit", [50] * 8)


class Remembering:
    def __init__(self, history, length):
        self.history, self.length, self.seen, self.seeds = history, length, [], []

    def reset(self, seed):
        self.seeds.append(seed)

    def predict(self, observation, seed):
        self.seen.append([frame.objects[0] for frame in (*observation.previous, observation)])
        return np.zeros((self.length, 14))


@pytest.mark.parametrize("latency", [None, Latency(3, "wait"), Latency(3, "async")])
@pytest.mark.parametrize(("history", "horizon", "length"), [(2, 1, 8), (2, 7, 16), (5, 2, 8), (1, 100, 100)])
def test_a_policy_with_memory_is_reset_and_sees_the_steps_just_before_each_query(history, horizon, length, latency):
    env, policy = Hopeless(200), Remembering(history, length)
    roll_out(env, policy, Executor(FixedHorizon(horizon)), "", seed_stream("any", 0, 0), latency)
    assert len(policy.seeds) == 1
    assert policy.seen == [[max(ticks[-1] - back, 0) for back in range(history, -1, -1)] for ticks in policy.seen]
    if latency is None:  # the steps before a query that the episode's end forestalls are rendered too
        assert 0 <= len(env.looks) - len({tick for ticks in policy.seen for tick in ticks}) <= history


def test_waiting_uses_up_no_steps_and_extra_samples_change_no_other_noise():
    class Curious:
        def horizon(self, chunk, context):
            assert context.sample(3).shape == (3, 50, 14)
            return 25

    def seeds_under(rule):
        seeds = []
        policy = SimpleNamespace(predict=lambda observation, seed: seeds.append(seed) or np.zeros((50, 14)))
        return roll_out(Hopeless(100), policy, Executor(rule), "", seed_stream("any", 0, 0), Latency(5, "wait")), seeds

    (plain, first), (curious, second) = seeds_under(FixedHorizon(25)), seeds_under(Curious())
    assert (len(plain.actions), plain.waited, plain.samples, curious.samples) == (100, 15, 4, 16)
    assert (second[::4], len(set(second))) == (first, 16)


def test_reset_is_given_the_seed_only_where_its_author_meant_that():
    calls = []
    resets = [
        lambda seed: calls.append(seed),
        lambda *, seed: calls.append(seed),
        lambda env_ids=None, seed=None: calls.append(env_ids or seed),
        lambda number: calls.append(number),
        lambda **options: calls.append(options["seed"]),
        lambda env_ids=None: calls.append(env_ids),
    ]
    for reset in resets:
        policy = SimpleNamespace(predict=STILL.predict, reset=reset)
        roll_out(Hopeless(1), policy, Executor(FixedHorizon(5)), "", seed_stream("any", 0, 0))
    assert calls == [seed_stream("any", 0, 0)("policy")] * 5 + [None]


@pytest.mark.parametrize(("history", "frames"), [(np.int64(3), 4), (3.0, 4), (np.array(3), 4), ([], 1), (2.5, None)])
def test_a_history_of_any_kind_of_number_is_honoured_or_refused(history, frames):
    policy = Remembering(history, 8)
    with pytest.raises(PolicyError, match="whole number") if frames is None else nullcontext():
        roll_out(Hopeless(20), policy, Executor(FixedHorizon(5)), "", seed_stream("any", 0, 0))
        assert set(map(len, policy.seen)) == {frames}


def test_each_call_of_a_policy_that_edits_its_observation_gets_its_own():
    seen = []

    def predict(observation, seed):
        for step in *observation.previous, observation:
            step.state[0] += 1
            seen.append(step.state[0])
        return np.zeros((50, 14))

    policy = SimpleNamespace(predict=predict, history=2)
    roll_out(Hopeless(20), policy, Executor(FixedHorizon(1), sampler=Bid()), "", seed_stream("any", 0, 0))
    assert (len(seen), set(seen)) == (20 * 15 * 3, {1})


@pytest.mark.parametrize("latency", [None, Latency(3, "wait"), Latency(3, "async")])
@pytest.mark.parametrize("is_thrifty", [False, True])
def test_calls_count_what_the_policy_did(latency, is_thrifty):
    class Thrifty:
        def choose(self, context):
            return Prediction(context.remaining) if len(context.remaining) > 10 else context.predict()[0]

    called = []
    policy = SimpleNamespace(predict=lambda observation, seed: called.append(seed) or np.zeros((50, 14)))
    executor = Executor(FixedHorizon(3), sampler=Thrifty() if is_thrifty else None)
    rollout = roll_out(Hopeless(101), policy, executor, "", seed_stream("any", 0, 0), latency)
    assert rollout.calls == len(called)
    assert (rollout.calls < 5) == is_thrifty


def test_a_policy_that_wants_every_step_gets_each_once():
    policy = Remembering(EVERY_STEP, 8)
    roll_out(Hopeless(10), policy, Executor(FixedHorizon(3)), "", seed_stream("any", 0, 0))
    assert policy.seen == [[0], [1, 2, 3], [4, 5, 6], [7, 8, 9]]
