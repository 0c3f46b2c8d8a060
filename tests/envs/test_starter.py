"""What every starter task must meet, and the stand-ins that are more than a box."""

from dataclasses import replace

import numpy as np
import pytest

from envs.catalog import STEP_LIMITS
from envs.robotwin.instructions import draw_instruction
from envs.robotwin.source import Source
from envs.scenes import Scene
from envs.starter.tasks import TASKS
from pace_actions.objects import FEATURES
from tests.envs.support import reset, solve, try_seed


def test_the_starter_has_all_of_robotwins_tasks():
    assert set(TASKS) == set(STEP_LIMITS)


@pytest.mark.parametrize("task", TASKS)
def test_the_expert_soon_solves_a_scene_of_each_task_which_holding_still_to_the_step_limit_does_not(starter, task):
    found = next(found for seed in range(8) if not (found := try_seed(starter, task, seed)).skipped)
    text = draw_instruction(Source.find(starter).descriptions, task, Scene(found.seed, found.placeholders), 0, "unseen")
    assert "{" not in text
    assert text.lower() != task.replace("_", " ")
    assert len(found.states) == len(found.objects) > 20
    assert found.objects.shape[1] == FEATURES * len(TASKS[task])
    env = reset(replace(starter, stepping="fast"), task, found.seed)
    still = env.observe().state
    while env.termination is None:
        env.step(still)
    assert env.termination == "step_limit"


def test_a_drawer_is_seen_to_open(starter):
    handle = solve(starter, "put_object_cabinet").objects.reshape(-1, 2, FEATURES)[:, 1, :3]
    np.testing.assert_allclose(handle[-1] - handle[0], [0, -0.16, 0], atol=0.02)


def test_an_absent_loaf_is_all_zeros(starter):
    env = reset(replace(starter, stepping="fast"), "place_bread_basket")
    loaf = env.task.bread[0]
    env.task.bread[1:] = []
    first, second, basket = env.observe().objects.reshape(3, FEATURES)
    np.testing.assert_allclose(first[:3], loaf.get_pose().p)
    np.testing.assert_allclose(first[12:15], first[:3] - env.task.robot.get_left_tcp_pose()[:3], atol=1e-6)
    assert basket.any()
    assert not second.any()


def test_one_bowl_sinks_into_the_other(starter):
    lower, upper = solve(starter, "stack_bowls_two").objects[-1].reshape(2, FEATURES)
    assert 0.003 < upper[2] - lower[2] < lower[10] - 0.01  # a bowl's height


def test_a_list_of_objects_is_seen_in_one_order_throughout_an_episode(starter):
    positions = solve(starter, "put_bottles_dustbin").objects.reshape(-1, 3, FEATURES)[:, :, :3]
    places = [(x > 0, y) for x, y, _ in positions[0]]
    assert places == sorted(places)
    dropped = (positions[:, :, 2] < 0.7).argmax(axis=0)
    assert (np.diff(dropped) > 0).all()
