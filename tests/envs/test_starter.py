"""What every starter task must meet, and the stand-ins that are more than a box."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from envs.robotwin.instructions import draw_instruction
from envs.robotwin.source import Source
from envs.scenes import Scene
from envs.starter.tasks import TASKS
from pace_actions.objects import FEATURES
from tests.envs.support import reset, solve, try_seed


@pytest.mark.parametrize("task", TASKS)
def test_the_expert_soon_solves_two_scenes_of_each_starter_task_and_each_gets_an_instruction(starter, task):
    solved = list(islice((found for seed in range(8) if not (found := try_seed(starter, task, seed)).skipped), 2))
    assert len(solved) == 2
    for found in solved:
        text = draw_instruction(
            Source.find(starter).descriptions, task, Scene(found.seed, found.placeholders), 0, "unseen"
        )
        assert "{" not in text
        assert text.lower() != task.replace("_", " ")
        assert len(found.states) == len(found.objects) > 20
        assert found.objects.shape[1] == FEATURES * len(TASKS[task])


@pytest.mark.parametrize("task", TASKS)
def test_holding_still_does_not_succeed(starter, task):
    env = reset(replace(starter, stepping="fast"), task)
    for _ in range(20):
        env.step(env.observe().state)
    assert env.termination is None


def test_the_papers_six_representative_tasks_are_covered():
    from analysis.published import six_tasks

    assert set(six_tasks()) <= set(TASKS)


def test_one_bowl_sinks_into_the_other(starter):
    lower, upper = solve(starter, "stack_bowls_two").objects[-1].reshape(2, FEATURES)
    assert 0.003 < upper[2] - lower[2] < lower[10] - 0.01  # a bowl's height


def test_a_list_of_objects_is_seen_in_one_order_throughout_an_episode(starter):
    positions = solve(starter, "put_bottles_dustbin").objects.reshape(-1, 3, FEATURES)[:, :, :3]
    places = [(x > 0, y) for x, y, _ in positions[0]]
    assert places == sorted(places)
    dropped = (positions[:, :, 2] < 0.7).argmax(axis=0)
    assert (np.diff(dropped) > 0).all()
