"""`policy=lerobot`: what is refused before work starts, and sweeps through real LeRobot code."""

import sys

import numpy as np
import pytest

import records
from policies.base import PolicyError
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.episode import worker
from runners.episode.asking import seed_stream
from runners.episode.installation import Installation
from runners.errors import UsageError
from runners.plan import checks
from tests.policies.fixtures import run_tiny_lerobot
from tests.policies.support import lay_out_lerobot

PICTURE = [3, 240, 320]
HORIZON = 30


def checked(folder, *options):
    given = f"policy.checkpoints={folder}", f"policy.python={sys.executable}", f"cache_dir={folder.parent}"
    sweep = parse(latest("task=click_bell", "policy=lerobot", *given, *options))
    for check in checks.all_checks(sweep):
        if check.part == "policy" and ("interpreter" not in check.name or "policy.python" in str(options)):
            check.run()
    return sweep.jobs[0].task.policy


@pytest.mark.parametrize(
    ("made", "reason"),
    [
        ({"actions": np.zeros(7)}, "actions of 7 numbers. RoboTwin takes 14 absolute joint targets"),
        ({"actions": np.zeros(16)}, "16 numbers.* set policy.actions=ee"),
        ({"action_feature_names": ["left_ee.x", "left_ee.y"]}, r"end-effector actions \(left_ee.x, left_ee.y\)"),
        ({"actions": np.zeros(14)}, "end-effector or delta actions.* column 0 averages 0.00"),
        ({"actions": np.full(14, 45)}, "reach 45, perhaps degrees"),
        ({"inputs": {"observation.state": [8]}}, "reads 8 numbers as observation.state"),
        ({"inputs": {"observation.environment_state": [36]}}, "reads 36 numbers .* click_bell gives 18"),
        ({"inputs": {"observation.effort": [14]}}, "reads observation.effort"),
        ({"inputs": {"observation.images.top": PICTURE}}, "policy.camera_names='{top:head_camera}'"),
        ({"type": "vqbet", "n_obs_steps": 5}, "vqbet with n_obs_steps=5"),
        ({"input_features": None}, "are not LeRobot's"),
    ],
)
def test_a_checkpoint_that_cannot_drive_the_robot_is_refused_by_name(tmp_path, made, reason):
    with pytest.raises(PolicyError, match=reason):
        checked(lay_out_lerobot(tmp_path / "act", **made))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("config.json", None, "no LeRobot checkpoint for click_bell"),
        ("config.json", b"{", "Cannot read config.json"),
        ("model.safetensors", None, "has no weights"),
        ("policy_preprocessor.json", None, "migrate_policy_normalization"),
        ("stats.safetensors", None, "lacks stats.safetensors"),
        ("stats.safetensors", b"version https", "stats.safetensors .* is damaged"),
        ("stats.safetensors", b"\2\0\0\0\0\0\0\0{}", "no statistics for action"),
    ],
)
def test_an_incomplete_checkpoint_is_refused(tmp_path, name, content, reason):
    (path := lay_out_lerobot(tmp_path / "act") / name).unlink()
    if content:
        path.write_bytes(content)
    with pytest.raises(PolicyError, match=reason):
        checked(path.parent)


def test_relative_actions_that_the_postprocessor_makes_absolute_are_accepted(tmp_path):
    assert checked(lay_out_lerobot(tmp_path / "act", actions=np.zeros(14), relative=True)).cameras() == ()


def test_only_the_cameras_that_the_checkpoint_names_are_read(tmp_path):
    inputs = {f"observation.images.{name}": PICTURE for name in ("camera1", "camera2", "camera3", "empty_camera_0")}
    rename = {"observation.images.cam_right_wrist": "observation.images.camera1"}
    folder = lay_out_lerobot(tmp_path / "act", inputs=inputs, rename=rename)
    policy = checked(folder, "policy.camera_names={camera2:head_camera,camera3:null}")
    assert policy.cameras() == ("head_camera", "right_camera")


def test_only_a_policy_that_draws_noise_gives_samples(tmp_path):
    with pytest.raises(UsageError, match="needs several samples"):
        checked(lay_out_lerobot(tmp_path / "act"), "sampler=bid")
    diffusion = checked(lay_out_lerobot(tmp_path / "diffusion", type="diffusion"), "sampler=bid")
    assert diffusion.gives("click_bell") == ("samples", "objects")


def test_a_cluster_does_not_take_its_device_from_the_drivers_machine(tmp_path):
    with pytest.raises(UsageError, match=r"set policy\.gpu_share"):
        checked(lay_out_lerobot(tmp_path / "act"), "cluster.address=auto")


def test_swept_chunks_are_lerobots_own_for_the_same_steps_and_noise(place, lerobot_python, tiny_lerobots):
    both = f"policy.checkpoints={tiny_lerobots / 'act'},{tiny_lerobots / 'diffusion'}"
    options = "task=click_bell", "policy=lerobot", f"policy.python={lerobot_python}", both
    rule = "rule=fixed", f"rule.horizon={HORIZON}", "episodes=1", "save_chunks=true", "workers=1"
    place.run("-m", *options, *rule, env={"VK_ICD_FILENAMES": "none.json", "CUDA_VISIBLE_DEVICES": ""})

    sim = Installation.of(parse(options).jobs[0].task, place.cache).local_settings()
    env, swept = worker.environment(sim, "click_bell", False), {}
    for folder in records.find_jobs(place.folder / "runs"):
        kind, (episode,) = records.read_job(folder).settings["policy"]["type"], records.read_episodes(folder)
        chunks, seeds = (
            np.load(folder / "chunks/episode_000000.npz")["chunks"],
            seed_stream("click_bell", episode.scene_seed, 0),
        )
        env.reset(episode.scene_seed)
        seen = [env.observe()]
        for action in chunks[0, :HORIZON]:
            env.step(action)
            seen.append(env.observe())
        for query, steps in enumerate((seen[:1], seen[-2:])):
            frames = {"observation.state": [step.state for step in steps]}
            frames["observation.environment_state"] = [step.objects for step in steps]
            question = place.folder / f"{kind}{query}.npz"
            np.savez(question, checkpoint=str(tiny_lerobots / kind), seed=seeds(query), **frames)
            swept[question] = chunks[query]
    run_tiny_lerobot(lerobot_python, "answer", *swept)
    assert sorted(map(len, swept.values())) == [31, 31, 40, 40]
    for question, chunk in swept.items():
        np.testing.assert_array_equal(chunk, np.load(question)["chunk"])
