"""What a policy reads besides pictures and joints is what RoboTwin's `get_obs` gives."""

import pickle

import numpy as np

from tests.envs.support import reset

REACH = np.tile([0.1, 0.9, 0.7, -0.4, 0.1, 0.2, 0.3], 2)


def test_depth_matrices_and_poses_are_those_of_get_obs(starter, vulkan):
    env = reset(starter, "click_bell", 0, render=True)
    env.step(REACH)
    ours = env.observe(["head_camera"], depth=["head_camera", "left_camera"])
    env.task.data_type |= {"depth": True, "endpose": True}
    theirs = type(env.task).get_obs(env.task)
    assert (set(ours.images), set(ours.camera_matrices)) == ({"head_camera"}, {"head_camera", "left_camera"})
    for name, depth in ours.depth.items():
        camera = theirs["observation"][name]
        np.testing.assert_array_equal(depth, camera["depth"] / 1000)
        np.testing.assert_equal(
            list(ours.camera_matrices[name]), [camera["intrinsic_cv"], camera["extrinsic_cv"], camera["cam2world_gl"]]
        )
    assert 0.2 < np.median(ours.depth["head_camera"]) < 2
    poses = [theirs["endpose"][f"{side}_{part}"] for side in ("left", "right") for part in ("endpose", "gripper")]
    np.testing.assert_array_equal(ours.arm_poses.measured[0], np.hstack(poses))


def test_poses_are_worked_out_when_read_but_are_those_of_the_moment_of_observing(starter, monkeypatch):
    env = reset(starter, "click_bell", 0)
    at_once = env.observe().arm_poses.measured
    with monkeypatch.context() as patch:
        patch.delattr(type(env.task.robot), "get_left_ee_pose")
        later = env.observe().arm_poses
    env.step(REACH)
    np.testing.assert_equal(pickle.loads(pickle.dumps(later)).measured, at_once)
    assert np.abs(env.observe().arm_poses.measured[0] - at_once[0]).max() > 0.1
