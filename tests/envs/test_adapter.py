import numpy as np
import pytest

from envs.catalog import STEP_LIMITS
from envs.robotwin.instructions import draw_instruction
from envs.robotwin.source import Source
from envs.scenes import Scene
from tests.envs.support import reset, solve


@pytest.mark.parametrize("task", sorted(set(STEP_LIMITS) - {"dump_bin_bigbin"}))  # its stand-ins never settle
def test_each_task_resets_steps_and_checks_success_with_no_expert_before_it(real, task):
    env = reset(real, task)
    action = env.observe().state + 0.01
    action[[6, 13]] = 0.9
    env.step(action)
    assert (env.steps, env.task.step_lim) == (1, STEP_LIMITS[task])
    if task == "open_microwave":  # its stand-in door has already swung open
        assert env.termination == "success"
    else:
        assert (env.observe().state, env.termination) == (pytest.approx(action, abs=1e-5), None)
    env.close()


def test_the_step_limits_are_the_official_ones(starter):
    assert Source.find(starter).config("_eval_step_limit") == STEP_LIMITS
    assert (len(STEP_LIMITS), sum(STEP_LIMITS.values())) == (50, 31_000)


def test_an_instruction_names_its_own_scenes_object_whatever_ran_before(starter):
    import json

    folder = Source.find(starter).descriptions
    scenes = [Scene(seed, {"{A}": f"041_shoe/base{seed}", "{a}": "left"}) for seed in (1, 2, 1)]
    texts = [draw_instruction(folder, "place_shoe", scene, 0, "unseen") for scene in scenes]
    for scene, text in zip(scenes, texts, strict=True):
        phrases = json.loads((folder / "objects_description" / f"{scene.placeholders['{A}']}.json").read_bytes())
        assert any(phrase in text for phrase in phrases["unseen"])
    assert texts[0] == texts[2]
    assert len({draw_instruction(folder, "place_shoe", scenes[0], repeat, "unseen") for repeat in range(5)}) > 1


def test_the_episode_ends_at_the_first_success_and_cannot_be_stepped_further(starter):
    demonstration = solve(starter, "click_bell")
    env = reset(starter, "click_bell", demonstration.seed)
    while env.termination is None:
        env.step(demonstration.states[env.steps + 1])
    assert env.termination == "success"
    with pytest.raises(RuntimeError, match="reset"):
        env.step(demonstration.states[0])


def test_the_light_robot_has_the_real_ones_kinematics_and_pinocchio_agrees_with_physx(starter, real):
    from envs.robotwin.kinematics import EndEffectors

    angles = np.random.default_rng(0).uniform(-2, 2, (50, 6))
    for arm in 0, 1:
        assert np.abs(EndEffectors(starter)(arm, angles) - EndEffectors(real)(arm, angles)).max() < 1e-6
    env = reset(real, "click_bell")
    robot, body = env.task.robot, env.task.robot.left_entity
    positions = body.get_qpos()
    positions[list(map(body.get_active_joints().index, robot.right_arm_joints))] = angles[0]
    body.set_qpos(positions)
    tip = body.get_root_pose().inv() * body.find_link_by_name("fr_link6").pose
    assert EndEffectors(real)(1, angles[:1])[0] == pytest.approx(tip.p, abs=1e-5)
