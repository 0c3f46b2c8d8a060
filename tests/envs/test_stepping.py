from dataclasses import replace
from functools import partial
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from scripts.benchmarks.replays import Replay, disturbed, make_replays, run_replay, solved_scenes
from scripts.tuning import TUNING_TASKS
from tests.envs.support import reset, solve


@pytest.mark.parametrize(("index", "task"), list(enumerate(TUNING_TASKS)))
@pytest.mark.parametrize("robot", ["starter", "real"])
def test_exact_stepping_is_upstreams_to_the_bit(request, robot, index, task):
    """Every third action keeps the test short, and makes for long, rough moves."""
    sim = request.getfixturevalue(robot)
    demonstration = solve(sim, task)
    actions = disturbed(demonstration.states[1::3][:40], (0.0, 0.02, 0.1)[index % 3], index)
    upstream, exact = (
        run_replay(sim, kind, Replay(task, demonstration.seed, actions)) for kind in ("upstream", "exact")
    )
    assert (exact.success, exact.steps, exact.states) == (upstream.success, upstream.steps, upstream.states)


def test_retiming_is_toppras_to_the_bit(simulator):
    from envs.robotwin import retiming

    assert retiming.can_call_solver()
    generator = np.random.default_rng(0)
    for scale in np.geomspace(1e-7, 2, 60):
        start = generator.uniform(-1, 1, 6)
        end = start + scale * generator.normal(size=6)
        np.testing.assert_array_equal(retiming.exact(start, end), retiming.upstream(start, end))


def test_fast_stepping_takes_as_long_over_a_move_as_exact_stepping_and_ends_at_its_targets(starter):
    envs = [reset(replace(starter, stepping=kind), "click_bell") for kind in ("exact", "fast")]
    generator, clocks = np.random.default_rng(0), [[], []]
    for env, clock in zip(envs, clocks, strict=True):
        stepper, system = env._stepper, env.task.scene.physx_system
        watched = SimpleNamespace(get_contacts=system.get_contacts, timestep=system.timestep)
        watched.step = partial(_timed_step, system, watched, clock)
        env.task.scene.step, stepper._system = watched.step, watched
    for scale in np.geomspace(1e-6, 0.1, 10):
        action = envs[0].observe().state + scale * generator.random(14) * np.tile([1, 1, 1, 1, 1, 1, -1], 2)
        for env, clock in zip(envs, clocks, strict=True):
            clock.clear()
            env.step(action)
        assert sum(clocks[1]) == pytest.approx(sum(clocks[0]), rel=0.03, abs=0.01)
        np.testing.assert_allclose(*(env.observe().state for env in envs), atol=1e-5)
        np.testing.assert_allclose(*(env.observe().objects for env in envs), atol=0.006)


def _timed_step(system, watched, clock):
    system.timestep = watched.timestep
    clock.append(watched.timestep)
    system.step()


def test_fast_stepping_has_exact_steppings_outcomes_and_repeats_itself(starter):
    replays = list(islice(make_replays(starter, ("place_shoe", "click_bell")), 12))
    clear = [replay for replay in replays if replay.drift in (0, None)]
    exact, fast = ([run_replay(starter, kind, replay) for replay in clear] for kind in ("exact", "fast"))
    assert [outcome.success for outcome in fast] == [outcome.success for outcome in exact]
    assert {outcome.success for outcome in exact} == {True, False}
    assert run_replay(starter, "fast", clear[0]).states == fast[0].states


@pytest.mark.parametrize("task", ["place_bread_skillet", "dump_bin_bigbin"])
def test_fast_stepping_keeps_hold_in_scenes_with_objects_of_a_gram_or_less(starter, task):
    for scene in islice(solved_scenes(starter, task, 50_000), 2):
        assert run_replay(starter, "fast", Replay(task, scene.seed, scene.states[1:])).success


def test_a_thin_pad_that_is_woken_during_a_long_stride_stays_where_it_lies(starter):
    env = reset(replace(starter, stepping="fast"), "place_fan")
    stepper, system, lying = env._stepper, env.task.scene.physx_system, env.task.pad.get_pose().p
    stride = stepper._stride

    def woken_just_after_the_look():
        chosen = stride()
        stepper._stride = stride
        for body in system.rigid_dynamic_components:
            body.wake_up()
        return chosen

    stepper._stride = woken_just_after_the_look
    env.step(env.observe().state)
    np.testing.assert_allclose(env.task.pad.get_pose().p, lying, atol=0.001)


def test_fast_stepping_welds_the_real_robots_idle_joints_and_still_places_the_shoe(real):
    demonstration = solve(real, "place_shoe")
    joints = [
        reset(replace(real, stepping=kind), "place_shoe").task.robot.left_entity.dof for kind in ("exact", "fast")
    ]
    assert joints == [38, 16]
    assert run_replay(real, "fast", Replay("place_shoe", demonstration.seed, demonstration.states[1:])).success
