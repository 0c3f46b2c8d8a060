"""`policy=lerobot`, before work starts: cameras, frames, statistics and LeRobot's version. Advice is followed."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from policies.base import PolicyError, ServerError
from policies.lerobot.interface import read_interface
from policies.lerobot.layout import Checkpoint
from policies.serving.launch import ServerProcess
from runners.errors import UsageError
from tests.runners.test_lerobot import checked

IMAGES, STATE = "observation.images", "observation.state"
SLOTS = ("camera1", "camera2", "camera3")
ALL_THREE = {"cam_high": "camera1", "cam_left_wrist": "camera2", "cam_right_wrist": "camera3"}
HEAD_ONLY = {"cam_high": "camera1"}
LOW, HIGH = np.tile([-1, 0, 0, -1.5, -0.4, -3, 0], 2), np.tile([1, 2.7, 2.4, 0.2, 0.4, 3, 1], 2)
JOINTS = {"min": LOW, "max": HIGH, "mean": (LOW + HIGH) / 2, "std": (HIGH - LOW) / 4}
GRIPPERS_LAST = {name: values[[0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 6, 13]] for name, values in JOINTS.items()}
MODES = {"norm_map": {"STATE": "MEAN_STD", "ACTION": "MEAN_STD"}}
STEPS = {
    "standard": ("normalizer_processor", "unnormalizer_processor", MODES),
    "subclassed": ("molmoact2_masked_normalizer", "molmoact2_masked_unnormalizer", MODES),
    "groot": ("groot_n1_7_pack_inputs_v1", "groot_action_unpack_unnormalize_v2", {"normalize_min_max": True}),
}


def lay_out(folder, slots=SLOTS, rename=None, measured=(), joints=JOINTS, kind="smolvla", state=6, steps="standard"):
    """A fine-tuned model's files, with nothing loadable. `measured` are the cameras that have statistics."""
    tensors = {f"{key}.{name}": values for key in (STATE, "action") for name, values in joints.items()}
    tensors |= {f"{IMAGES}.{camera}.mean": np.zeros((3, 1, 1)) for camera in measured}
    header, data = {}, b""
    for key, values in tensors.items():
        offsets = [len(data), len(data) + 4 * values.size]
        header[key] = {"dtype": "F32", "shape": values.shape, "data_offsets": offsets}
        data += values.astype("<f4").tobytes()
    folder.mkdir(parents=True)
    text = json.dumps(header).encode()
    (folder / "stats.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    (folder / "model.safetensors").write_bytes(b"weights")

    inputs = {f"{IMAGES}.{slot}": {"type": "VISUAL", "shape": [3, 256, 256]} for slot in slots}
    inputs[STATE] = {"type": "STATE", "shape": [state]}
    outputs = {"action": {"type": "ACTION", "shape": [14]}}
    rename_map = {f"{IMAGES}.{old}": f"{IMAGES}.{new}" for old, new in (rename or {}).items()}
    renaming = {"registry_name": "rename_observations_processor", "config": {"rename_map": rename_map}}
    *names, settings = STEPS[steps]
    before, after = ({"registry_name": name, "config": settings, "state_file": "stats.safetensors"} for name in names)
    write(folder / "config.json", {"type": kind, "input_features": inputs, "output_features": outputs})
    write(folder / "policy_preprocessor.json", {"steps": [renaming, before]})
    write(folder / "policy_postprocessor.json", {"steps": [after]})
    return folder


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def given(folder, names=None):
    """Return the camera that each of the training data's gets, after the sweep's checks."""
    policy = checked(folder, *([f"policy.camera_names={names}"] if names else []))
    images = read_interface(Checkpoint.in_folder(folder), policy.camera_names or {}).images
    return {key.removeprefix(f"{IMAGES}."): camera for key, camera in images.items()}


def suggestion(folder, names=None):
    with pytest.raises(PolicyError) as refusal:
        given(folder, names)
    return re.search("policy.camera_names='(.*)'", str(refusal.value))[1]


@pytest.mark.parametrize(
    ("made", "names"),
    [
        ({"rename": HEAD_ONLY}, None),
        ({"rename": HEAD_ONLY}, "{camera2:head_camera}"),
        ({"rename": HEAD_ONLY}, "{camera2:head_camera,camera3:head_camera}"),
        ({"rename": HEAD_ONLY, "measured": ["cam_high"]}, None),
        ({"rename": HEAD_ONLY, "measured": ["camera1"]}, "{camera2:left_camera,camera3:right_camera}"),
    ],
)
def test_the_hint_leaves_empty_the_slots_that_were_empty_in_training(tmp_path, made, names):
    folder = lay_out(tmp_path / "tuned", **made)
    hint = suggestion(folder, names)
    assert hint == "{camera2:null,camera3:null}"
    assert given(folder, hint) == {"cam_high": "head_camera"}


def test_a_slot_with_a_known_name_is_not_filled_if_it_was_empty_in_training(tmp_path):
    folder = lay_out(tmp_path / "tuned", ALL_THREE, measured=["cam_high"])
    assert given(folder, suggestion(folder)) == {"cam_high": "head_camera"}


@pytest.mark.parametrize(
    ("made", "names", "expected"),
    [
        ({"slots": ["right_hand", "top"]}, None, {"right_hand": "right_camera", "top": "head_camera"}),
        ({"slots": ["cam_high", "wrist"]}, None, {"cam_high": "head_camera", "wrist": "left_camera"}),
        ({"slots": ["top", "wrist"]}, "{wrist:right_camera}", {"top": "head_camera", "wrist": "right_camera"}),
        ({"slots": ["left.rgb", "right.rgb"]}, None, {"left.rgb": "left_camera", "right.rgb": "right_camera"}),
        ({"slots": ["cam_high", "head_camera"]}, None, {"cam_high": "head_camera", "head_camera": "left_camera"}),
        ({"rename": {"top": "camera1"}}, None, {"top": "head_camera"}),
    ],
)
def test_the_hint_settles_every_camera_at_once_and_uses_none_twice(tmp_path, made, names, expected):
    folder = lay_out(tmp_path / "tuned", **made)
    assert given(folder, suggestion(folder, names)) == expected


def test_two_slots_on_one_camera_are_refused(tmp_path):
    with pytest.raises(PolicyError, match="head_camera in each of cam_high, cam_left_wrist"):
        given(lay_out(tmp_path / "tuned", rename=ALL_THREE), "{cam_left_wrist:head_camera}")


@pytest.mark.parametrize("name", ["camera3", f"{IMAGES}.camera3", "cam_right_wrist", f"{IMAGES}.cam_right_wrist"])
def test_a_camera_answers_to_the_models_name_and_to_the_training_datas(tmp_path, name):
    cameras = given(lay_out(tmp_path / "tuned", rename=ALL_THREE), f"{{{name}:null}}")
    assert cameras == {"cam_high": "head_camera", "cam_left_wrist": "left_camera"}


@pytest.mark.parametrize(
    ("made", "names", "reason"),
    [
        ({"rename": ALL_THREE}, "{camera4:null}", "names camera4, .* are cam_high, cam_left_wrist, cam_right_wrist"),
        ({"slots": ["top"]}, "{tpo:head_camera}", "names tpo, .* cameras are top"),
        ({"slots": []}, "{top:head_camera}", "names top, .* reads none"),
        ({"rename": ALL_THREE}, "{camera3:null,cam_right_wrist:right_camera}", "are one camera"),
        ({"slots": ["left.rgb", "right.rgb"]}, "{rgb:null}", f"in full: {IMAGES}.left.rgb, {IMAGES}.right.rgb"),
        ({"slots": ["top"], "measured": ["top"]}, "{top:null}", "needs a camera"),
        ({"kind": "act", "slots": "ab", "measured": "ab"}, "{a:head_camera,b:null}", "cannot do without b"),
        ({"kind": "act", "slots": "abcd", "measured": "abcd"}, None, "needs all of its cameras, a, b, c, d"),
    ],
)
def test_camera_names_that_cannot_be_obeyed_are_refused(tmp_path, made, names, reason):
    with pytest.raises(PolicyError, match=reason):
        given(lay_out(tmp_path / "tuned", **made), names)


def test_a_name_may_be_for_one_task_only_but_must_mean_one_camera(tmp_path):
    both = "task=click_bell,place_shoe"
    lay_out(tmp_path / "apart/click_bell", ["top"])
    lay_out(tmp_path / "apart/place_shoe", ["cam_left_wrist"])
    policy = checked(tmp_path / "apart", both, "policy.camera_names={top:head_camera}")
    assert policy.cameras() == ("head_camera", "left_camera")

    lay_out(tmp_path / "mixed/click_bell", rename=HEAD_ONLY)
    lay_out(tmp_path / "mixed/place_shoe", rename=ALL_THREE)
    with pytest.raises(PolicyError, match="camera2 is not the same camera in each task's checkpoint"):
        checked(tmp_path / "mixed", both, "policy.camera_names={camera2:null,camera3:null}")


def test_a_server_started_by_hand_refuses_a_name_that_names_nothing(tmp_path):
    options = "--kind=lerobot", "--port=0", f"--checkpoint={lay_out(tmp_path / 'tuned', rename=ALL_THREE)}"
    command = [sys.executable, "-m", "policies.serve", *options, '--camera-names={"camera4": null}']
    assert "names camera4" in subprocess.run(command, capture_output=True, text=True, timeout=60).stderr


def sizes(folder):
    return set(read_interface(Checkpoint.in_folder(folder), {}).sizes.values())


def test_frames_take_the_configs_shape_unless_that_is_the_base_models(tmp_path):
    assert sizes(lay_out(tmp_path / "own", rename=ALL_THREE, state=14)) == {(256, 256)}
    assert sizes(lay_out(tmp_path / "inherited", rename=ALL_THREE, state=6)) == set()


@pytest.mark.parametrize(("state", "frame"), [(6, (224, 224)), (14, (480, 640))])
def test_a_config_that_its_data_set_contradicts_is_refused_until_it_is_mended(tmp_path, monkeypatch, state, frame):
    folder = lay_out(tmp_path / "tuned", rename=ALL_THREE, state=state)
    monkeypatch.setenv("HF_LEROBOT_HOME", str(tmp_path))
    write(folder / "train_config.json", {"dataset": {"repo_id": "me/data", "root": None}})
    features = {f"{IMAGES}.{camera}": {"shape": [*frame, 3]} for camera in ALL_THREE}
    write(tmp_path / "me/data/meta/info.json", {"features": features})
    with pytest.raises(PolicyError, match=f"learned from frames of {frame[0]}x{frame[1]}") as refusal:
        checked(folder)

    config = json.loads((folder / "config.json").read_text())
    for key, shape in json.loads(re.search("{.*}", str(refusal.value))[0]).items():
        config["input_features"][key]["shape"] = shape
    write(folder / "config.json", config)
    assert sizes(folder) == {frame}


@pytest.mark.parametrize("steps", STEPS)
def test_statistics_are_judged_in_whichever_steps_hold_them(tmp_path, steps):
    checked(lay_out(tmp_path / "sound", [], steps=steps))
    with pytest.raises(PolicyError, match="column 6, a gripper's"):
        checked(lay_out(tmp_path / "grippers_last", [], joints=GRIPPERS_LAST, steps=steps))
    with pytest.raises(PolicyError, match="no statistics for action"):
        checked(lay_out(tmp_path / "bare", [], joints={}, steps=steps))


@pytest.mark.parametrize(
    "reshape",
    [
        lambda name, values: np.tile(values, (5, 1)),
        lambda name, values: np.pad(values, (0, 10), constant_values={"mean": 0, "min": -1}.get(name, 1)),
    ],
    ids=["a row for each step", "padded"],
)
def test_statistics_of_another_shape_are_judged_alike(tmp_path, reshape):
    sound, unsound = ({name: reshape(name, found[name]) for name in found} for found in (JOINTS, GRIPPERS_LAST))
    checked(lay_out(tmp_path / "sound", [], joints=sound))
    with pytest.raises(PolicyError, match="column 6, a gripper's"):
        checked(lay_out(tmp_path / "grippers_last", [], joints=unsound))


def interpreter_with_lerobot(folder, version):
    (record := folder / f"lerobot-{version}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: lerobot\nVersion: {version}\n")
    (python := folder / "python").write_text(f'#!/bin/sh\nPYTHONPATH=$PYTHONPATH:{folder} exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    return str(python)


def test_an_old_lerobot_is_named_by_the_sweep_and_by_the_server(tmp_path):
    folder, python = lay_out(tmp_path / "tuned", []), interpreter_with_lerobot(tmp_path, "0.6.1")
    with pytest.raises(UsageError, match=r"has LeRobot 0\.6\.1, and the server needs 0\.7 or later"):
        checked(folder, f"policy.python={python}")
    with pytest.raises(ServerError, match=r"has LeRobot 0\.6\.1"):
        ServerProcess(python, folder, "click_bell", gpu=False, kind="lerobot")


@pytest.mark.parametrize("version", ["0.7.0", "0.10.1.dev0", "1.0"])
def test_a_later_lerobot_is_accepted(tmp_path, version):
    checked(lay_out(tmp_path / "tuned", []), f"policy.python={interpreter_with_lerobot(tmp_path, version)}")
