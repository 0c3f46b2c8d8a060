"""What reaches a robot, on real threads: no jump, no refused chunk, and no wait without end."""

import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pace import ALOHA, ChunkBroker, Context, FixedHorizon, Pace, PlanError, calibrate
from pace.context import Prediction
from pace.filters import Blend, LowPass, TemporalEnsemble
from pace.rivals import Aac
from pace.samplers import Bid
from tests.pace.motions import wandering

FILTERS = [None, Blend, LowPass, TemporalEnsemble]
PATIENCE = 60
POISON = 1000.0
"""Added to every chunk that must be refused, so that any share of one shows in an action."""


def settle(broker, is_blocked=lambda: False):
    deadline = time.monotonic() + PATIENCE
    while broker.busy and not is_blocked():
        assert time.monotonic() < deadline
        time.sleep(0.0001)


@pytest.fixture
def instant_threads(monkeypatch):
    """Each thread has finished by the time that `start` returns, as a fast policy's often has."""
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (start(thread), thread.join(PATIENCE)))


class Follower:
    """Its chunks follow one path from where the arm is, each after its own number of ticks. Some are faulty."""

    def __init__(self, path, length, script):
        self.path, self.length, self.script = path, length, script
        self.calls, self.now, self.ready_at = 0, 0, 0
        self.opening = True  # the broker waits for this chunk, so no tick can pass meanwhile
        self.changed = threading.Condition()

    def infer(self, observation):
        ticks, fault = self.script[self.calls % len(self.script)]
        self.calls += 1
        is_opening, self.opening = self.opening, False
        if threading.current_thread() is not threading.main_thread() and not is_opening:
            with self.changed:
                self.ready_at = observation["tick"] + ticks
                assert self.changed.wait_for(lambda: self.now >= self.ready_at, PATIENCE)
        chunk = self.path[observation["step"] :][: self.length] + observation["offset"]
        if fault == "raises":
            raise ConnectionError
        if fault == "not finite":
            chunk[-1, 0] = np.nan
        chunk[:, 1] += POISON * {None: 0, "not finite": 1, "rule": 1, "filter": -1}[fault]
        return {"actions": chunk, "echo": chunk.copy()}

    def advance(self, broker, ticks=1):
        with self.changed:
            self.now += ticks
            self.changed.notify_all()
        settle(broker, lambda: self.ready_at > self.now)


def scribble(value):
    """Write into all that can be reached from `value` by a public name."""
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value += POISON
    elif isinstance(value, dict):
        for part in value.values():
            scribble(part)
    elif isinstance(value, Prediction):
        scribble(vars(value))
    elif isinstance(value, Context):
        scribble({"executed": value.executed, **vars(value)})
        value.step = value.index = value.delay = 7
        value.chosen = Prediction(np.full((50, 14), POISON))


class Scribbling:
    """A rule that writes into what it is given, at once and again at every later call."""

    def __init__(self, rule):
        self.rule, self.given = rule, {}

    def horizon(self, chunk, context):
        horizon = self.rule.horizon(chunk)
        self.given |= {"chunk": chunk, "chosen": context.chosen}
        scribble(self.given | {"context": context})
        return horizon


class ScribblingWatcher(Scribbling):
    def interrupt(self, context):
        scribble(self.given | {"context": context})
        return False


class ScribblingSampler:
    """It leaves alone only the chunk that it chooses, and that only until its next call."""

    def __init__(self):
        self.given = {}

    def choose(self, context):
        scribble(self.given | {"observation": context.observation, "remaining": context.remaining})
        (self.given["chosen"],) = context.predict()
        scribble(self.given["chosen"].reply)
        return self.given["chosen"]


class Refusing:
    def __init__(self, rule):
        self.rule = rule

    def horizon(self, chunk):
        return 0 if chunk[0, 1] > POISON / 2 else self.rule.horizon(chunk)


class Watched:
    """A filter that holds the executor to its contract, and fails only after it has taken a chunk in."""

    def __init__(self, inner):
        self.inner, self.is_new = inner, True

    def reset(self):
        self.is_new = True
        self.inner.reset()

    def apply(self, chunk, executed):
        assert (executed == 0) == self.is_new
        self.is_new, plan = False, self.inner.apply(chunk, executed)
        return plan[:0] if chunk[0, 1] < -POISON / 2 else plan


@given(
    seed=st.integers(0, 10**6),
    length=st.integers(12, 50),
    kind=st.sampled_from(FILTERS),
    rule=st.one_of(st.builds(FixedHorizon, st.integers(1, 50)), st.builds(Pace, st.floats(0, 0.5))),
    script=st.lists(
        st.tuples(st.integers(0, 60), st.sampled_from([None] * 4 + ["raises", "not finite", "rule", "filter"])),
        min_size=1,
        max_size=8,
    ),
    background=st.sampled_from([True, True, False]),
    scribbler=st.sampled_from([lambda rule: rule, Scribbling, ScribblingWatcher]),
    sampler=st.sampled_from([None, ScribblingSampler]),
)
def test_no_action_jumps_from_where_the_arm_is_and_none_comes_from_a_refused_chunk_or_from_a_rule(
    seed, length, kind, rule, script, background, scribbler, sampler
):
    path = wandering(seed, 200)
    path[:, 1] = 0
    if kind is None:
        script = [(ticks, None if fault == "filter" else fault) for ticks, fault in script]
    policy, stages = Follower(path, length, script), (scribbler(Refusing(rule)), kind and Watched(kind()))
    broker = ChunkBroker(
        policy, *stages, sampler=sampler and sampler(), background=background, timeout=PATIENCE if background else None
    )
    largest_moves, offset, given = np.abs(np.diff(path, axis=0)).max(axis=0), np.zeros(14), 0
    arm = path[0]
    try:
        for tick in range(100):
            step = given - broker.held
            try:
                reply = broker.infer({"tick": tick, "step": step, "offset": offset})
            except (ConnectionError, ValueError):
                assert any(fault for _, fault in script)
                offset[0] += 1  # someone moves the arm
                arm = path[max(step - 1, 0)] + offset
                policy.advance(broker, 1000)
                policy.now, policy.opening = tick, True
            else:
                assert (np.abs(reply["actions"] - arm) <= largest_moves + 1e-12).all()
                assert not reply["echo"][1]
                arm, given = reply["actions"], given + 1
            policy.advance(broker)
    finally:
        policy.advance(broker, 1000)
    if not any(fault or ticks > 40 for ticks, fault in script):  # two longer waits would fill the episode
        assert given - broker.held > length


class Choosing:
    def __init__(self, choose):
        self.choose = choose


def edited(context):
    (chosen,) = context.predict()
    chosen.chunk[3] = 1
    return chosen


@pytest.mark.parametrize(
    ("choose", "cause"),
    [
        (edited, "edited the chunk that it chose"),
        (lambda context: Prediction(context.predict()[0].chunk * np.nan), "non-finite"),
        (lambda context: Prediction(context.predict()[0].chunk[:, :7]), "cannot take"),
        (lambda context: Prediction(context.predict()[0].chunk + 1e39), "cannot take"),
    ],
)
def test_what_a_sampler_makes_is_checked_before_it_leaves(choose, cause):
    broker = ChunkBroker(lambda _: np.zeros((50, 14), "f4"), FixedHorizon(5), robot=ALOHA, sampler=Choosing(choose))
    with pytest.raises(PlanError, match=cause):
        broker.infer({})


def test_a_filter_cannot_send_other_units_than_the_demonstrations_had():
    class Degrees:
        def reset(self):
            pass

        def apply(self, chunk, executed):
            return np.degrees(chunk)

    calibration = calibrate([wandering(0, 200) + 1])
    broker = ChunkBroker.calibrated(lambda _: wandering(0) + 1, calibration, ALOHA, action_filter=Degrees())
    with pytest.raises(ValueError, match="other units"):
        broker.infer({})


def test_a_deadline_that_could_not_be_kept_is_refused():
    with pytest.raises(ValueError, match="timeout needs background=True"):
        ChunkBroker(ramp, FixedHorizon(5), timeout=0.1)


def ramp(observation):
    return observation["position"] + np.linspace(0.04, 2, 50)[:, None]


def follow_ramps(broker, ticks):
    actions = [np.zeros(1)]
    for _ in range(ticks):
        actions.append(broker.infer({"position": actions[-1]})["actions"])
    return np.abs(np.diff(actions, axis=0)).max()


@pytest.mark.parametrize("kind", FILTERS)
def test_a_policy_that_answers_at_once_opens_with_no_jump(instant_threads, kind):
    broker = ChunkBroker(ramp, FixedHorizon(25), kind and kind(), background=True)
    assert follow_ramps(broker, 1) <= 0.04


@pytest.mark.parametrize("seconds", [0, 0.002])
@pytest.mark.parametrize("horizon", [1, 25])
def test_threads_that_race_the_control_loop_cause_no_jump(seconds, horizon):
    def policy(observation):
        time.sleep(seconds) if seconds else None
        return ramp(observation)

    broker = ChunkBroker(policy, FixedHorizon(horizon), LowPass(), background=True)
    for _ in range(40):
        broker.reset()
        assert follow_ramps(broker, 60) <= 0.04 + 1e-9


@pytest.mark.parametrize(
    "stages",
    [
        {"rule": FixedHorizon(5)},
        {"rule": FixedHorizon(5), "background": True},
        {"rule": FixedHorizon(5), "sampler": Bid()},
        {"rule": Aac(1.0), "background": True},
    ],
)
def test_each_call_of_a_policy_that_edits_its_observation_gets_its_own(stages):
    seen = []

    def policy(observation):
        observation["images"]["top"] /= 255
        seen.append(observation.pop("images")["top"].max())
        return wandering(len(seen))

    broker = ChunkBroker(policy, **stages)
    observation = {"images": {"top": np.full((4, 4), 255.0)}, "handle": threading.Lock()}
    for _ in range(60):
        broker.infer(observation)
        settle(broker)
    assert len(seen) > 2
    assert set(seen) == {1.0}


@pytest.mark.parametrize("background", [False, True])
def test_no_action_gets_out_of_chunks_that_pace_refuses(background):
    broker = ChunkBroker(lambda _: wandering(0, 10), Pace(0.05), background=background)
    for _ in range(50):
        with pytest.raises(PlanError, match="never cut"):
            broker.infer({})


class Stuck:
    """Its second call returns only once it is released, with a chunk that has long been out of date."""

    def __init__(self):
        self.calls, self.resets, self.released = 0, 0, threading.Event()

    def reset(self):
        self.resets += 1

    def infer(self, observation):
        self.calls += 1
        if self.calls == 2:
            self.released.wait(PATIENCE)
            return np.full((50, 1), POISON)
        return np.full((50, 1), observation)


@pytest.mark.parametrize("resets", [0, 1])
def test_a_query_past_its_deadline_is_an_error_until_it_returns_and_its_chunk_is_dropped(resets):
    policy = Stuck()
    broker = ChunkBroker(policy, FixedHorizon(5), background=True, timeout=0.2)
    broker.infer(1.0)
    broker.reset() if resets else time.sleep(0.25)
    for _ in range(3):
        with pytest.raises(TimeoutError, match=r"not answered in 0\.2 s"):
            broker.infer(1.0)
    assert (policy.calls, policy.resets) == (2, 0)
    policy.released.set()
    settle(broker)
    actions = [broker.infer(2.0)["actions"][0] for _ in range(3) if not settle(broker)]
    assert (actions, policy.resets) == ([2.0, 2.0, 2.0], resets)


def test_a_late_chunk_is_dropped_even_if_no_tick_fell_within_the_wait():
    policy = Stuck()
    broker = ChunkBroker(policy, FixedHorizon(5), background=True, timeout=0.05)
    broker.infer(1.0)
    time.sleep(0.1)
    policy.released.set()
    settle(broker)
    with pytest.raises(TimeoutError):
        broker.infer(1.0)
    assert broker.infer(2.0)["actions"] == 2.0


def test_the_first_answer_has_a_deadline_of_its_own():
    policy = Stuck()
    policy.calls = 1
    broker = ChunkBroker(policy, FixedHorizon(5), background=True, timeout=0.05, startup_timeout=0.2)
    with pytest.raises(TimeoutError, match=r"not answered in 0\.2 s.*`startup_timeout`"):
        broker.infer(1.0)
    policy.released.set()


def test_a_model_may_compile_once_and_a_later_episodes_first_query_has_the_usual_deadline():
    waits, released = iter([0.5, 0, PATIENCE]), threading.Event()

    def policy(observation):
        released.wait(next(waits))
        return np.zeros((50, 14))

    broker = ChunkBroker(policy, FixedHorizon(5), background=True, timeout=0.3)
    broker.infer({})
    broker.reset()
    with pytest.raises(TimeoutError, match=r"not answered in 0\.3 s.*`timeout`"):
        broker.infer({})
    released.set()


def test_every_query_runs_under_the_callers_torch_modes():
    torch, modes = pytest.importorskip("torch"), []

    def policy(observation):
        product = torch.ones(50, 2, requires_grad=True) @ torch.ones(2, 14)
        modes.append((product.dtype, product.requires_grad, product.is_inference()))
        return product

    def modes_of_an_episode():
        broker = ChunkBroker(policy, FixedHorizon(2), background=True)
        modes.clear()
        for _ in range(10):
            broker.infer({})
            settle(broker)
        assert len(modes) > 2
        return set(modes)

    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        assert modes_of_an_episode() == {(torch.bfloat16, False, True)}
    with torch.no_grad():
        assert modes_of_an_episode() == {(torch.float32, False, False)}
    assert modes_of_an_episode() == {(torch.float32, True, False)}


ENDS_DURING_A_QUERY = """
import time, numpy, torch
from pace import ChunkBroker, FixedHorizon

calls = []

def policy(observation):
    calls.append(observation)
    if len(calls) > 1:
        until = time.monotonic() + 2
        while time.monotonic() < until:
            torch.ones(200, 200) @ torch.ones(200, 200)
        print("answered", flush=True)
    return numpy.zeros((50, 14))

ChunkBroker(policy, FixedHorizon(5), background=True, timeout=0.5).infer({})
"""


def test_a_script_that_ends_during_a_torch_query_exits_cleanly():
    pytest.importorskip("torch")
    done = subprocess.run([sys.executable, "-c", ENDS_DURING_A_QUERY], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "answered\n"), done.stderr


def test_a_chunk_of_another_width_than_the_episodes_first_is_refused():
    broker = ChunkBroker(lambda width: np.zeros((50, width)), FixedHorizon(1))
    broker.infer(14)
    with pytest.raises(ValueError, match=r"takes \(steps, 14\)"):
        broker.infer(7)
