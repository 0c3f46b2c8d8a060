"""What `envs.base.Environment` promises. To hold another backend to it, add it to the `backend` fixture."""

from dataclasses import replace

import numpy as np
import pytest

from envs.base import Snapshot
from envs.robotwin.quiet import muted

LIMIT = 6


class Slider:
    """Three joints that must reach a goal. It shows that the contract asks for nothing of RoboTwin's."""

    def __init__(self):
        self.steps, self.termination, self.state = 0, None, None

    def reset(self, seed):
        self.steps, self.termination = 0, None
        self.state, self.goal = np.zeros(3), np.random.default_rng(seed).uniform(1, 2, 3)

    def observe(self, cameras=(), depth=(), robotwin=False):
        return Snapshot(self.state.copy(), self.goal.copy(), {name: np.zeros((2, 2, 3), np.uint8) for name in cameras})

    def step(self, action, counted=True):
        if self.state is None or self.termination:
            raise RuntimeError("no episode is under way; call reset")
        if np.shape(action) != self.state.shape:
            raise ValueError("an action has shape (3,)")
        if not (np.abs(action) < 5).all():
            self.termination = "invalid_action"
            return
        self.state, self.steps = np.array(action), self.steps + counted
        if np.allclose(self.state, self.goal):
            self.termination = "success"
        elif self.steps == LIMIT:
            self.termination = "step_limit"

    def close(self):
        self.state = None


@pytest.fixture(params=["slider", "upstream", "exact", "fast"])
def backend(request):
    """Make an environment that allows `LIMIT` steps."""
    if request.param == "slider":
        return lambda render=False: Slider()
    sim = replace(request.getfixturevalue("starter"), stepping=request.param)
    with muted():
        from envs.robotwin.adapter import RoboTwinEnv

    class Short(RoboTwinEnv):
        def reset(self, seed):
            super().reset(seed)
            self.task.step_lim = LIMIT

    def make(render=False):
        if render:
            request.getfixturevalue("vulkan")
        return Short(sim, "click_bell", render)

    return make


def play(env, seed, cameras=()):
    """Sway until the episode ends, and return everything that was seen."""
    env.reset(seed)
    assert (env.steps, env.termination) == (0, None)
    seen = [env.observe()]
    while env.termination is None:
        env.step(seen[0].state - 0.01 * (env.steps % 3))
        seen.append(env.observe(cameras if env.steps == 1 else ()))
    return np.array([np.r_[snapshot.state, snapshot.objects] for snapshot in seen])


def test_a_seed_gives_one_episode_whatever_ran_before(backend):
    env = backend()
    first, other = play(env, 0), play(env, 1)
    env.close()
    np.testing.assert_array_equal(play(env, 0), first)
    np.testing.assert_array_equal(play(backend(), 1), other)
    assert not np.array_equal(first, other)


def test_an_episode_ends_at_its_limit_and_no_step_is_taken_outside_one(backend):
    env = backend()
    other = backend()
    other.reset(0)
    action = other.observe().state
    with pytest.raises(RuntimeError, match="reset"):
        env.step(action)
    assert (len(play(env, 0)), env.steps, env.termination) == (LIMIT + 1, LIMIT, "step_limit")
    with pytest.raises(RuntimeError, match="reset"):
        env.step(action)
    env.reset(0)
    for _ in range(2):
        env.close()
    with pytest.raises(RuntimeError, match="reset"):
        env.step(action)


def test_the_state_follows_the_targets_and_snapshots_belong_to_the_caller(backend):
    env = backend()
    env.reset(0)
    before = env.observe()
    start = before.state.copy()
    env.step(action := start - 0.05)
    np.testing.assert_array_equal(before.state, start)
    np.testing.assert_array_equal(action, start - 0.05)
    env.observe().state.fill(np.nan)
    assert env.observe().state == pytest.approx(action, abs=1e-5)


def test_another_shape_is_refused_and_a_wild_action_ends_the_episode_without_being_run(backend):
    env = backend()
    for value in np.nan, np.inf, 526.0, -7.0:
        env.reset(0)
        start = env.observe().state
        with pytest.raises(ValueError, match="shape"):
            env.step(start[1:])
        env.step(np.r_[value, start[1:]])
        assert (env.termination, env.steps) == ("invalid_action", 0)
        np.testing.assert_array_equal(env.observe().state, start)


def test_only_the_cameras_asked_for_are_rendered_and_they_change_no_physics(backend):
    env = backend(render=True)
    np.testing.assert_array_equal(play(env, 0, ["head_camera"]), play(backend(), 0))
    assert env.observe().images == {}
    ((name, image),) = env.observe(["left_camera"]).images.items()
    assert (name, image.ndim, image.shape[2], image.dtype) == ("left_camera", 3, 3, np.uint8)


def test_a_hold_uses_up_none_of_the_limit(backend):
    env = backend()
    env.reset(0)
    for _ in range(LIMIT + 1):
        env.step(env.observe().state, counted=False)
    assert (env.steps, env.termination) == (0, None)
