"""Policies that answer in end-effector poses, on the real simulator."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import records
from pace.filters import Blend, LowPass, TemporalEnsemble
from pace_actions import END_EFFECTORS
from policies.actions import first_chunk_fault
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.errors import UsageError
from tests.runners.plugins import Lifter
from tests.runners.test_sweep import WAVER

POSING = (*WAVER, "policy._target_=tests.runners.plugins.Lifter", "episodes=1")
HOME = np.array([-0.3, -0.31, 0.94, 0.707, 0, 0, 0.707, 1, 0.3, -0.31, 0.94, 0.707, 0, 0, 0.707, 1])


def test_poses_are_carried_out_and_pace_cuts_where_the_gripper_slows(place):
    options = "rule=pace,fixed,gripper", "rule.threshold=0.01", "filter=none,lowpass", "save_chunks=true"
    place.run(*POSING, *options)
    found = {rule: episode for (_, rule), (episode,) in place.records().items()}
    assert found["pace_t0.01"]["horizons"][0] == Lifter.PERIOD - 1
    assert {episode["failed_plans"] for episode in found.values()} == {0}
    assert found["fixed_h25"]["smoothness"]["rms_jerk"] > 0
    folder = place.folders()["click_bell", "fixed_h25"]
    first, second = np.load(records.chunks_path(folder, 0))["chunks"][:2]
    np.testing.assert_allclose(second[0, :3], first[24, :3], atol=0.01)  # the arm is where it was sent
    settings = records.read_job(folder).settings["robotwin"]
    assert (settings["actions"], settings["planner"], settings["stepping"]) == ("ee", "cpu", "upstream")


def test_plans_that_fail_are_counted(place):
    output = place.run(*POSING, "rule=fixed", "rule.horizon=50", "+policy.height=3")
    ((episode,),) = place.records().values()
    assert 20 < episode["failed_plans"] <= episode["steps"]
    assert "failed plans" in output


def test_paces_threshold_for_poses_is_the_cartesian_one_of_the_same_demonstrations(place):
    from tests.pace.motions import reaching

    np.save(place.folder / "demos.npy", reaching(0))
    place.run(*POSING, "calibration.demos=demos.npy")
    place.run(*WAVER, "episodes=1", "rule.space=cartesian", "calibration.demos=demos.npy")
    rules = {rule: records.read_job(folder).settings["rule"] for (_, rule), folder in place.folders().items()}
    assert rules["pace"] == rules["pace_cartesian"]


@pytest.mark.parametrize(
    "option",
    [
        *("rule=aac", "rule=chunktrust", "sampler=bid", "sampler=rtc", "disturbance=action_noise", "rule.space=joint"),
        "rule=matched rule.follows=aac",
        "rule=custom rule._target_=tests.runners.plugins.Half",
        "filter=custom filter._target_=pace.filters.Blend",
    ],
)
def test_what_has_no_meaning_for_poses_is_refused(option):
    with pytest.raises(UsageError, match="cannot run"):
        parse(latest(*POSING, *option.split()))


@pytest.mark.parametrize("kind", [Blend, LowPass, TemporalEnsemble])
def test_filters_mix_rotations_whatever_the_quaternions_signs(kind):
    def chunk(degrees, sign):
        actions = np.tile(HOME, (20, 1))
        actions[:, 3:7] = sign * np.roll(Rotation.from_euler("z", degrees, degrees=True).as_quat(), 1)
        return actions

    def angles(sign):
        action_filter = kind().on_poses()
        action_filter.apply(chunk(170, 1), 0)
        plan = action_filter.apply(chunk(190, sign), 5)
        np.testing.assert_allclose(np.linalg.norm(plan[:, 3:7], axis=1), 1)
        np.testing.assert_allclose(plan[:, :3], np.tile(HOME[:3], (20, 1)))
        return Rotation.from_quat(np.roll(plan[:, 3:7], -1, axis=1)).as_euler("xyz", degrees=True)[:, 2] % 360

    np.testing.assert_allclose(angles(1), angles(-1))
    assert 170 < angles(-1)[0] < 189


def test_a_first_chunk_in_another_frame_or_quaternion_order_is_noticed_and_a_negated_quaternion_is_not():
    def fault(change):
        return first_chunk_fault(change(np.tile(HOME, (50, 1))), HOME, END_EFFECTORS)

    assert not fault(lambda chunk: chunk * np.tile([1, 1, 1, -1, -1, -1, -1, 1], 2))
    assert fault(lambda chunk: chunk - np.tile([0, 0, 0.74, 0, 0, 0, 0, 0], 2))
    assert fault(lambda chunk: chunk[:, [0, 1, 2, 4, 5, 6, 3, 7, 8, 9, 10, 12, 13, 14, 11, 15]])


def test_a_lerobot_policy_reads_and_gives_poses(place, lerobot_python, tiny_lerobots):
    options = "task=click_bell", "policy=lerobot", f"policy.python={lerobot_python}", "rule=fixed", "episodes=1"
    options += f"policy.checkpoints={tiny_lerobots / 'posing_act'}", "workers=0", "save_chunks=true"
    assert "set policy.actions=ee" in place.run(*options, status=2)
    place.run(*options, "policy.actions=ee")
    (folder,) = place.folders().values()
    (episode,) = records.read_episodes(folder)
    assert (episode.steps, episode.failed_plans) == (400, 0)
    assert np.load(records.chunks_path(folder, 0))["chunks"].shape[2] == END_EFFECTORS.width


def test_the_starters_chunks_as_poses_end_where_they_do_as_joints(place):
    output = place.run("task=place_shoe", "rule=fixed", "episodes=2", "workers=0", module="scripts.through_poses")
    joints, poses = (line.split()[3] for line in output.splitlines() if line.startswith("place_shoe  fixed_h25"))
    assert joints == poses != "0.0%"
