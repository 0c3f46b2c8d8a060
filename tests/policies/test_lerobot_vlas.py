"""Our server on LeRobot's real π0, π0.5, SmolVLA and X-VLA, with tiny random weights, and GR00T's real processors."""

import json
import shutil
import subprocess
from contextlib import closing

import numpy as np
import pytest

from policies.base import Observation, PolicyError
from policies.lerobot.interface import read_interface
from policies.lerobot.layout import Checkpoint
from policies.openpi.client import OpenPiClient
from policies.serving.launch import ServerProcess
from tests.policies.fixtures import TINY_VLAS, interpreter_through

CAMERAS = {"head_camera": "observation.images.cam_high", "right_camera": "observation.images.cam_right_wrist"}
HOME = np.array([0.02, 0.1, 0.1, 0, 0, 0, 0.998] * 2)
PROMPT = "click the bell"


@pytest.fixture(scope="module")
def built(lerobot_python, tmp_path_factory):
    """Not built `once`, which would move the folder that the configs name for their tokenizer."""
    folder = tmp_path_factory.mktemp("vlas")
    subprocess.run([lerobot_python, TINY_VLAS, "build", folder], check=True, timeout=600)
    return folder


@pytest.fixture(scope="module")
def server(lerobot_python, built, tmp_path_factory):
    python = interpreter_through(lerobot_python, TINY_VLAS, tmp_path_factory.mktemp("bin"))
    options = {"gpu": False, "kind": "lerobot", "camera_names": {"camera2": None, "camera3": None}}
    with ServerProcess(python, built / "smolvla", "click_bell", **options) as server:
        yield server


def predict(server, observation, seed=7):
    with closing(OpenPiClient(server.url)) as client:
        return client.predict(observation, seed)


def question(path):
    """Return what LeRobot was asked, and its answer."""
    known = np.load(path)
    images = {camera: known[key] for camera, key in CAMERAS.items() if key in known}
    return Observation(known["observation.state"], PROMPT, images), known["chunk"]


def plain(size, grey):
    return Observation(HOME, PROMPT, dict.fromkeys(CAMERAS, np.full((*size, 3), grey, np.uint8)))


@pytest.mark.parametrize("name", ["pi0", "pi05", "relative_pi05", "smolvla", "tuned_smolvla", "xvla"])
def test_chunks_are_whole_and_lerobots_own(server, built, name):
    server.load(built / name, "click_bell")
    observation, chunk = question(built / f"{name}.npz")
    np.testing.assert_array_equal(predict(server, observation), chunk)
    assert chunk.shape == (20, 14)

    darker = {camera: picture // 4 for camera, picture in observation.images.items()}
    assert not np.array_equal(predict(server, Observation(observation.state, PROMPT, darker)), chunk)
    assert not np.array_equal(predict(server, Observation(observation.state, "bell", observation.images)), chunk)
    assert not np.array_equal(predict(server, observation, seed=8), chunk)


@pytest.mark.parametrize("name", ["pi0", "pi05", "smolvla", "xvla"])
@pytest.mark.parametrize("grey", [200, 255])
def test_a_model_that_learned_from_square_frames_sees_no_bars(server, built, name, grey):
    server.load(built / name, "click_bell")
    square, barred = plain((32, 32), grey), plain((32, 32), grey)
    barred.images["head_camera"][:8] = 0
    expected = predict(server, square)
    effect_of_bars = np.abs(predict(server, barred) - expected).max()
    assert np.abs(predict(server, plain((240, 320), grey)) - expected).max() < effect_of_bars / 10


def test_a_tuned_model_is_given_the_shapes_that_are_written_into_its_config(server, built, tmp_path):
    folder = shutil.copytree(built / "tuned_smolvla", tmp_path / "mended")
    config = json.loads((folder / "config.json").read_text())
    config["input_features"]["observation.state"]["shape"] = [14]
    config["input_features"]["observation.images.camera1"]["shape"] = [3, 64, 64]
    (folder / "config.json").write_text(json.dumps(config))
    server.load(built / "tuned_smolvla", "click_bell")
    square, barred = (predict(server, plain(size, 200)) for size in ((64, 64), (240, 320)))
    server.load(folder, "click_bell")
    assert np.abs(predict(server, plain((240, 320), 200)) - square).max() < np.abs(barred - square).max() / 10


def test_an_xvla_whose_loader_transposes_a_tensor_is_served(server, built):
    server.load(built / "old_xvla", "click_bell")
    observation, chunk = question(built / "xvla.npz")
    np.testing.assert_array_equal(predict(server, observation), chunk)


@pytest.mark.parametrize("name", ["pi05", "smolvla"])
def test_a_model_that_was_compiled_for_training_is_not_compiled_here(server, built, tmp_path, name):
    folder = shutil.copytree(built / name, tmp_path / name)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"compile_model": True}))
    server.load(folder, "click_bell")
    observation, chunk = question(built / f"{name}.npz")
    np.testing.assert_array_equal(predict(server, observation), chunk)


def test_a_pi05_whose_loader_only_prints_its_failure_is_refused(server, built, tmp_path):
    folder = shutil.copytree(built / "pi05", tmp_path / "pi05")
    shutil.copy(built / "pi0/model.safetensors", folder)
    with pytest.raises(PolicyError, match="did not load the tensor"):
        server.load(folder, "click_bell")


@pytest.mark.parametrize("name", ["groot", "relative_groot"])
def test_groot_is_judged_by_the_statistics_in_its_own_steps(built, name):
    assert read_interface(Checkpoint.in_folder(built / name), {}).cameras == tuple(CAMERAS)
    with pytest.raises(PolicyError, match="column 6, a gripper's, runs from -1 to 1"):
        read_interface(Checkpoint.in_folder(built / f"{name}_grippers_last"), {})
