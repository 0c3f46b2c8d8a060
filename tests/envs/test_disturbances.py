"""On the real simulator, with the starter's robot and RoboTwin's own."""

from dataclasses import replace

import numpy as np
import pytest

from envs.base import Snapshot
from envs.disturbances.action_noise import ActionNoise
from envs.disturbances.base import DisturbedEnvironment
from envs.disturbances.pose_noise import PoseNoise
from envs.disturbances.push import Push
from envs.disturbances.sliding import pushable
from envs.starter.tasks import TASKS
from tests.envs.support import reset, solve


def pushed(env, seed, distance=0.05):
    """Push now. Return the events, and how far each object has moved."""
    objects, push = pushable(env.task), Push(distance, latest=1)
    before = {name: thing.get_pose().p for name, thing in objects.items()}
    push.begin(seed)
    push.on_tick(env, 1)
    return push.events, {name: thing.get_pose().p - before[name] for name, thing in objects.items()}


def check_pushes(env, count, distance):
    """Push again and again, which walks the objects to every limit. Each must then lie still where it was put."""
    made = 0
    for seed in range(count):
        events, moves = pushed(env, seed, distance)
        made += len(events)
        assert sorted(np.linalg.norm(move) for move in moves.values())[-1] == pytest.approx(
            distance * len(events), abs=1e-5
        )
        poses = {name: thing.get_pose().p for name, thing in pushable(env.task).items()}
        for body in env.task.scene.physx_system.rigid_dynamic_components:
            if not body.kinematic:
                body.wake_up()  # or an overlap would not show
        env.step(env.observe().state, counted=False)
        assert env.termination is None
        for event in events:
            position = pushable(env.task)[event["pushed"]].get_pose().p
            assert np.linalg.norm(position - poses[event["pushed"]]) < 0.003
            assert abs(position[0]) < 0.6 and abs(position[1]) < 0.35
    return made


@pytest.mark.parametrize("task", TASKS)
def test_a_push_moves_one_object_that_the_policy_sees_and_neither_collides_nor_succeeds(starter, task):
    env = reset(replace(starter, stepping="fast"), task)
    assert {name.partition("[")[0] for name, _ in pushable(env.task).items()} <= set(TASKS[task])
    assert check_pushes(env, 25, 0.08) >= 20


@pytest.mark.parametrize("task", ["blocks_ranking_rgb", "lift_pot", "place_bread_basket", "turn_switch"])
def test_a_push_works_on_the_real_robot_and_other_tasks(real, task):
    assert check_pushes(reset(real, task), 4, 0.05) >= 3


def test_a_lying_bottle_stays_where_it_was_pushed(starter):
    env = reset(replace(starter, stepping="exact"), "adjust_bottle", 70012)
    assert pushed(env, 0)[0]
    position = env.task.bottle.get_pose().p
    for _ in range(20):
        env.step(env.observe().state, counted=False)
    assert np.linalg.norm(env.task.bottle.get_pose().p - position) < 0.001


def test_the_fans_pad_is_never_pushed_since_its_goal_would_stay_behind(starter):
    for seed in range(6):
        events, _ = pushed(reset(replace(starter, stepping="fast"), "place_fan"), seed)
        assert [event["pushed"] for event in events] == ["fan"]


def test_which_object_is_pushed_does_not_depend_on_an_earlier_look(starter):
    unseen, seen = (reset(replace(starter, stepping="fast"), "scan_object") for _ in range(2))
    seen.observe()
    assert pushed(unseen, 0)[0] == pushed(seen, 0)[0] != []


def test_a_bin_is_pushed_with_its_rubbish(starter):
    env = reset(replace(starter, stepping="fast"), "dump_bin_bigbin")
    before = [ball.get_pose().p for ball in env.task.sphere_lst]
    events, moves = pushed(env, 0)
    assert [event["pushed"] for event in events] == ["deskbin"]
    for ball, position in zip(env.task.sphere_lst, before, strict=True):
        assert ball.get_pose().p - position == pytest.approx(moves["deskbin"], abs=1e-5)


def test_nothing_is_pushed_out_of_a_gripper(starter):
    demonstration = solve(starter, "place_shoe")
    env = reset(replace(starter, stepping="fast"), "place_shoe", demonstration.seed)
    closing = np.flatnonzero(demonstration.states[:, [6, 13]].min(axis=1) < 0.9)[0]
    for step, action in enumerate(demonstration.states[1 : closing + 50]):
        env.step(action)
        if step >= closing and step % 5 == 0:
            assert pushed(env, step)[0] == []


def test_the_push_is_the_same_whether_the_arm_moves_waits_or_looks(starter):
    def events(seed, waits):
        env = DisturbedEnvironment(
            reset(replace(starter, stepping="fast"), "place_shoe", 1), push := Push(latest=9), seed
        )
        action = env.observe().state
        for _ in range(10):
            env.step(action := env.observe().state if waits else action + 0.001, counted=not waits)
        return push.events

    assert events(0, False) == events(0, True) != events(1, True)
    assert len(events(0, False)) == 1


def test_pose_noise_shrinks_near_a_gripper_and_is_the_same_in_every_offset(starter):
    true = reset(starter, "place_shoe").observe()
    near = replace(true, objects=np.r_[true.objects[:12], true.objects[12:] / 10])
    (noise := PoseNoise(0.1)).begin(3)
    far_errors, near_errors = (
        np.array([noise.seen(x, t).objects - x.objects for t in range(400)]) for x in (true, near)
    )
    distance = min(np.linalg.norm(true.objects[12:15]), np.linalg.norm(true.objects[15:]))
    assert far_errors[:, :2].std() == pytest.approx(0.1 * distance, rel=0.1)
    np.testing.assert_allclose(near_errors, far_errors / 10, atol=1e-12)
    np.testing.assert_allclose(far_errors[:, 12:], np.tile(far_errors[:, :3], 2), atol=1e-12)
    assert not far_errors[:, 2:12].any()


def test_action_noise_is_correlated_spares_the_grippers_and_stays_out_of_the_state():
    (noise := ActionNoise(0.02, 0.9)).begin(0)
    errors = np.array([noise.executed(np.zeros(14), tick) for tick in range(3000)])
    joints = np.delete(errors, [6, 13], axis=1)
    assert (joints.std(), (joints[1:] * joints[:-1]).mean() / joints.var()) == pytest.approx((0.02, 0.9), rel=0.05)
    assert not errors[:, [6, 13]].any()
    assert not noise.seen(Snapshot(errors[-1], np.empty(0), {}), 3000).state.any()


@pytest.mark.parametrize("correlation", [0, 0.95, 1])
def test_action_noise_has_its_full_size_from_the_first_tick(correlation):
    errors = []
    for seed in range(200):
        (noise := ActionNoise(0.08, correlation)).begin(seed)
        errors.append([noise.executed(np.zeros(14), clock)[:6] for clock in range(3)])
    np.testing.assert_allclose(np.std(errors, axis=(0, 2)), 0.08, rtol=0.07)
