"""Our client against what XPolicyLab's own client and servers were recorded saying."""

import base64
import json
from collections import defaultdict
from dataclasses import replace

import msgpack
import numpy as np
import pytest

from pace_actions import END_EFFECTORS, JOINTS, ArmPoses, CameraMatrices
from policies.base import Observation, PolicyError
from policies.xpolicylab import wire
from policies.xpolicylab.client import XPolicyLabClient
from tests.policies.stateful_server import StatefulServer, array

EPISODES = {"7198143-joint-episode": JOINTS, "85ff90d-joint-episode": JOINTS, "85ff90d-ee-episode": END_EFFECTORS}
CAMERAS = {"head_camera": "cam_head", "left_camera": "cam_left_wrist", "right_camera": "cam_right_wrist"}


def frames_of(shared_data, name):
    lines = (shared_data / "xpolicylab-exchanges" / f"{name}.jsonl").read_text().splitlines()
    return [base64.b64decode(json.loads(line)["base64"]) for line in lines]


def name_of(request):
    return request["payload"].get("func_name", request["message_type"])


def exchanges_of(shared_data, name):
    """Return each request that was answered, with its reply."""
    messages = [msgpack.unpackb(frame) for frame in frames_of(shared_data, name)]
    return list(zip(messages[::2], messages[1::2], strict=False))


@pytest.fixture(autouse=True)
def no_questions_about_the_adapter(monkeypatch):
    """RoboTwin's client, which made the recordings, asks none."""
    monkeypatch.setattr(XPolicyLabClient, "_odd_adapter", lambda *_: "")


class Playback(StatefulServer):
    def __init__(self, exchanges):
        self.requests, self.replies = [], defaultdict(list)
        for request, reply in exchanges:
            self.replies[name_of(request)].append(reply)
        super().__init__()

    def answer(self, request):
        self.requests.append(request)
        return {key: value for key, value in self.replies[name_of(request)].pop(0).items() if key != "message_id"}


def observation_in(request, step):
    sent = request["payload"].get("obs") or request["payload"]["observation"]

    def both_arms(*keys):
        return np.concatenate([array(sent["state"][f"{side}_{key}"]) for side in ("left", "right") for key in keys])

    seen = {camera: sent["vision"][key] for camera, key in CAMERAS.items()}
    poses = both_arms("ee_pose", "ee_joint_state").astype(float), both_arms("tcp_pose").reshape(2, 7).astype(float)
    return Observation(
        both_arms("arm_joint_state", "ee_joint_state").astype(float),
        sent["instruction"],
        images={camera: array(found["color"]) for camera, found in seen.items()},
        camera_matrices={
            camera: CameraMatrices(array(found["intrinsic_matrix"]), array(found["extrinsics_matrix"]), np.eye(4))
            for camera, found in seen.items()
        },
        arm_poses=ArmPoses(lambda: poses),
        step=step,
    )


@pytest.mark.parametrize("name", [*EPISODES, "7198143-edge-cases", "85ff90d-edge-cases"])
def test_every_recorded_message_is_read_and_written_back_to_the_byte(shared_data, name):
    for frame in frames_of(shared_data, name):
        assert wire.pack(wire.unpack(frame)) == frame


@pytest.mark.parametrize(("name", "space"), EPISODES.items())
def test_a_recorded_episode_is_asked_and_answered_as_it_was(shared_data, closed_later, name, space):
    recorded = exchanges_of(shared_data, name)
    ending = [exchange for exchange in recorded if name_of(exchange[0]) == "trial_end"]
    queries = [index for index, (request, _) in enumerate(recorded) if name_of(request) in ("get_action", "infer")]
    recorded = recorded[: queries[1] + 1]  # a batch follows, which we never send
    server = closed_later(Playback(recorded + ending))
    client = closed_later(XPolicyLabClient(server.url, "click_bell", space=space))
    client.reset(100000)
    steps = []
    for request, reply in recorded:
        if name_of(request) in ("update_obs", "infer"):
            steps.append(observation_in(request, len(steps)))
        if name_of(request) in ("get_action", "infer"):
            chunk = client.predict(replace(steps[-1], previous=tuple(steps[:-1])), 0)
            keys = "arm_joint_state" if space is JOINTS else "ee_pose", "ee_joint_state"
            for row, action in zip(chunk, reply["payload"].get("result") or reply["payload"]["actions"], strict=True):
                parts = [array(action[f"{side}_{key}"]) for side in ("left", "right") for key in keys]
                np.testing.assert_array_equal(row, np.concatenate(parts))
    client.close()

    assert list(map(name_of, server.requests)) == [name_of(request) for request, _ in recorded + ending]
    for ours, (theirs, _) in zip(server.requests, recorded, strict=False):
        ids = ("trial_id", "action_case_id")
        assert {key: x for key, x in ours["payload"].items() if key not in ids} == {
            key: x for key, x in theirs["payload"].items() if key not in ids
        }
        assert set(ours) <= set(theirs)
    assert len({request["message_id"] for request in server.requests}) == len(server.requests)


@pytest.mark.parametrize(("version", "query"), [("7198143", "infer"), ("85ff90d", "get_action")])
def test_each_recorded_error_is_reported_in_its_own_words(shared_data, closed_later, version, query):
    messages = [msgpack.unpackb(frame) for frame in frames_of(shared_data, f"{version}-edge-cases")]
    errors = [message for message in messages if message["message_type"] == "error"]
    assert errors
    for error in errors:
        recorded = exchanges_of(shared_data, f"{version}-joint-episode")
        server = closed_later(Playback(recorded))
        server.replies[query] = [error]
        client = closed_later(XPolicyLabClient(server.url, "click_bell"))
        with pytest.raises(PolicyError) as refusal:
            client.predict(observation_in(recorded[3][0], 0), 0)
        assert error["payload"]["message"] in str(refusal.value)
        client.close()
