"""`python -m runners.export`, on the real simulator."""

import json
import subprocess
import sys

import h5py
import numpy as np
import pytest

import records
from pace import Calibration
from runners import export
from runners.config.parsing import parse
from runners.episode import worker
from runners.episode.installation import Installation
from tests.runners.conftest import TINY, replacing

EXPORT = {"module": "runners.export"}

FOLDER = "out/click_bell/demo_clean"


def run_here(place, *arguments):
    return export.main(replacing(f"cache_dir={place.cache}", f"out={place.folder / 'out'}", "workers=0", *arguments))


def environment(place, render):
    task = parse(["task=click_bell", "robotwin.stepping=exact"]).jobs[0].task
    return worker.environment(Installation.of(task, place.cache).local_settings(), "click_bell", render)


def threshold(results):
    (folder,) = records.find_jobs(results)
    return records.read_job(folder).settings["rule"]["threshold"]


def test_the_starters_demonstrations_come_from_the_cache_and_calibrate_to_its_threshold(trained):
    output = trained.run(*TINY, "out=out", **EXPORT)
    assert "Wrote 16 demonstration(s)" in output
    assert "Recording" not in output
    command = sys.executable, "-m", "pace", "calibrate", "out", "--out", "found.json"
    subprocess.run(command, cwd=trained.folder, check=True, capture_output=True)
    expected = threshold(trained.folder / "reference")
    assert Calibration.load(trained.folder / "found.json").threshold == pytest.approx(expected, rel=1e-8)
    trained.run(*TINY, "calibration.demos=out", "episodes=1", "workers=0")
    assert threshold(trained.folder / "runs") == expected

    folder, env = trained.folder / FOLDER, environment(trained, render=False)
    env.reset(int((folder / "seed.txt").read_text().split()[15]))
    with h5py.File(folder / "data/episode15.hdf5") as file:
        np.testing.assert_allclose(file["object_state"][0], env.observe().objects, atol=1e-4)
        parts = [file[f"joint_action/{arm}_{part}"] for arm in ("left", "right") for part in ("arm", "gripper")]
        np.testing.assert_array_equal(np.column_stack(parts), file["joint_action/vector"])
    wordings = json.loads((folder / "instructions/episode15.json").read_text())
    assert all(text and "{" not in text for text in wordings["seen"] + wordings["unseen"])


def test_pictures_are_those_that_a_policy_sees_and_change_no_joint(place, vulkan):
    import cv2

    episode = place.folder / FOLDER / "data/episode0.hdf5"
    assert run_here(place, "task=click_bell", "episodes=1") == 0
    with h5py.File(episode) as file:
        joints = file["joint_action/vector"][()]
    assert run_here(place, "task=click_bell", "episodes=1", "cameras=head_camera") == 0
    with h5py.File(episode) as file:
        np.testing.assert_array_equal(file["joint_action/vector"], joints)
        assert list(file["observation"]) == ["head_camera"]
        jpegs = file["observation/head_camera/rgb"][()]
    first, later = (cv2.imdecode(np.frombuffer(jpegs[frame], np.uint8), cv2.IMREAD_COLOR) for frame in (0, 40))
    (env := environment(place, render=True)).reset(int((place.folder / FOLDER / "seed.txt").read_text()))
    seen = env.observe(["head_camera"]).images["head_camera"].astype(int)
    assert len(jpegs) == len(joints)
    assert np.abs(first - seen).mean() < min(np.abs(first[..., ::-1] - seen).mean(), np.abs(later - seen).mean(), 2)


@pytest.mark.parametrize("name", ["data/episode0.hdf5", "data/.notes", "export.json"])
def test_only_an_unchanged_export_is_replaced(trained, capsys, name):
    assert run_here(trained, *TINY) == 0
    (path := trained.folder / FOLDER / name).write_text("mine")
    before = sorted((trained.folder / "out").rglob("*"))
    assert run_here(trained, *TINY) == 2
    assert "choose another out" in capsys.readouterr().err
    assert (path.read_text(), sorted((trained.folder / "out").rglob("*"))) == ("mine", before)


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("out=", "out should be a path"),
        (f"out={__file__}", "out needs a folder"),
        ("cameras=head", "unknown camera 'head'; choose from all, head_camera"),
        ("policy.demonstrations=5,6", "one number of episodes"),
        ("robotwin.stepping=fast,exact", "can vary within one export"),
    ],
)
def test_bad_options_are_explained_and_nothing_is_written(place, capsys, option, reason):
    assert run_here(place, option) == 2
    assert reason in capsys.readouterr().err
    assert not (place.folder / "out").exists()
