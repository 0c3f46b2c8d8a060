"""Inputs and stand-ins that several test modules share."""

import json
import threading
import time

import numpy as np

from policies.base import CAMERAS, Observation

PATIENCE = 60
"""Seconds after which a test gives up on something that should happen at once."""
REACHING = np.tile([0.1, 1.5, 1.0, -0.6, 0, 0.2, 0.5], 2)
STILL = np.tile([0, 0, 0, 0, 0, 0, 0.5], 2)


def observe(seed=0, instruction="click the bell"):
    rng = np.random.default_rng(seed)
    state = rng.uniform(-1, 1, 14)
    state[[6, 13]] = 1
    images = {camera: rng.integers(0, 256, (240, 320, 3), np.uint8) for camera in CAMERAS}
    return Observation(state, instruction, images)


def request_for(observation):
    """What RoboTwin's own π0.5 script sends."""
    names = {"cam_high": "head_camera", "cam_left_wrist": "left_camera", "cam_right_wrist": "right_camera"}
    images = {key: np.moveaxis(observation.images[camera], -1, 0) for key, camera in names.items()}
    return {"state": observation.state, "images": images, "prompt": observation.instruction}


def lay_out_checkpoint(folder, weights=b"weights", reach=1.0):
    """The files of a checkpoint, with nothing loadable in them."""
    (folder / "params" / "d").mkdir(parents=True)
    (folder / "params" / "d" / "0").write_bytes(weights)
    (folder / "assets" / "robotwin").mkdir(parents=True)
    (folder / "assets" / "robotwin" / "norm_stats.json").write_text(norm_stats(reach=reach))
    return folder


def norm_stats(state=REACHING, actions=STILL, reach=0.5):
    """openpi's file, for states and actions with these means."""

    def around(mean):
        radius = np.where(np.isin(range(14), [6, 13]), 0.5, reach)
        found = {"mean": mean, "std": radius / 2, "q01": mean - radius, "q99": mean + radius}
        return {name: values.tolist() for name, values in found.items()}

    return json.dumps({"norm_stats": {"state": around(state), "actions": around(actions)}})


def lay_out_lerobot(folder, weights=b"weights", inputs=None, actions=None, rename=None, relative=False, **config):
    """The files of a LeRobot ACT that reads `inputs` and the state, with real statistics but nothing loadable."""
    inputs = {"observation.state": [14]} | ({"observation.environment_state": [18]} if inputs is None else inputs)
    actions = np.full(14, 0.5) if actions is None else actions
    features = {key: {"type": "VISUAL" if "image" in key else "STATE", "shape": size} for key, size in inputs.items()}
    outputs = {"action": {"type": "ACTION", "shape": [len(actions)]}}
    state = np.full(inputs["observation.state"], 0.5)
    stats = {"observation.state.mean": state, "observation.state.std": state / 2, "action.mean": actions}
    header, data = {}, b""
    for key, values in stats.items():
        offsets = [len(data), len(data := data + values.astype("<f4").tobytes())]
        header[key] = {"dtype": "F32", "shape": values.shape, "data_offsets": offsets}
    modes = {"STATE": "MEAN_STD", "ACTION": "MEAN_STD"}
    normalising = {"config": {"norm_map": modes}, "state_file": "stats.safetensors"}
    before = [
        {"registry_name": "rename_observations_processor", "config": {"rename_map": rename or {}}},
        {"registry_name": "normalizer_processor", **normalising},
    ]
    after = [
        {"registry_name": "unnormalizer_processor", **normalising},
        {"registry_name": "absolute_actions_processor", "config": {"enabled": relative}},
    ]
    folder.mkdir(parents=True)
    config = {"type": "act", "input_features": features, "output_features": outputs} | config
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "policy_preprocessor.json").write_text(json.dumps({"steps": before}))
    (folder / "policy_postprocessor.json").write_text(json.dumps({"steps": after}))
    text = json.dumps(header).encode()
    (folder / "stats.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    (folder / "model.safetensors").write_bytes(weights)
    return folder


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


class FaultyModel:
    """Holds still at the query's state. It stalls while `gate` is clear, and fails on the prompt "fail"."""

    batch_size = 4

    def __init__(self):
        self.batches = []
        self.busy, self.gate = threading.Event(), threading.Event()
        self.gate.set()
        self.load(None, "click_bell")

    def load(self, checkpoint, task):
        self.metadata = {"task": task, "noise_seeded": True}

    def predict(self, queries):
        self.batches.append({slot: query.seed for slot, query in queries.items()})
        self.busy.set()
        self.gate.wait(PATIENCE)
        if any(query.prompt == "fail" for query in queries.values()):
            raise RuntimeError("out of memory")
        return {slot: {"actions": np.tile(query.state, (50, 1))} for slot, query in queries.items()}
