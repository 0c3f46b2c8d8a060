"""Observations and actions as RoboTwin's own evaluator exchanges them with an XPolicyLab server."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from pace_actions import END_EFFECTORS, JOINTS, SPACES, ActionSpace
from policies.base import CAMERAS, Observation

CAMERA_KEYS = dict(zip(CAMERAS, ("cam_head", "cam_left_wrist", "cam_right_wrist"), strict=True))
ACTION_TYPES = {JOINTS.name: "joint", END_EFFECTORS.name: "ee"}
FREQUENCY = 30
SIDES = ("left", "right")
# What may follow a side in an action's keys. The first of each is the usual one.
ARM_KEYS = {JOINTS.name: ("arm_joint_state", "arm_joint", "joint_state"), END_EFFECTORS.name: ("ee_pose", "endpose")}
GRIPPER_KEYS = ("ee_joint_state", "gripper", "gripper_pos")


def encode_observation(observation: Observation) -> dict[str, Any]:
    vision = {}
    for camera, key in CAMERA_KEYS.items():
        image, matrices = observation.images[camera], observation.camera_matrices[camera]
        vision[key] = {
            "color": image,
            "shape": image.shape[:2],
            "intrinsic_matrix": matrices.intrinsic.astype(np.float32),
            "extrinsics_matrix": matrices.extrinsic.astype(np.float32),
        }
        if camera in observation.depth:  # RoboTwin's are float32 millimetres, widened
            vision[key]["depth"] = (observation.depth[camera] * 1000).astype(np.float32).astype(np.float64)
    state = {}
    arms = np.split(observation.state, 2), np.split(observation.end_effectors, 2), observation.tool_centres
    for side, joints, pose, tool_centre in zip(SIDES, *arms, strict=True):
        state[f"{side}_arm_joint_state"] = joints[:-1].astype(np.float32)
        state[f"{side}_ee_joint_state"] = joints[-1:].astype(np.float32)
        state[f"{side}_ee_pose"] = pose[:-1].astype(np.float32)
        state[f"{side}_tcp_pose"] = tool_centre.astype(np.float32)
    return {
        "data_format_version": "v1.0",
        "instruction": observation.instruction,
        "instructions": [observation.instruction],
        "env_idx": 0,
        "vision": vision,
        "state": state,
        "additional_info": {"frequency": FREQUENCY},
    }


def decode_chunk(reply: Any, space: ActionSpace, observation: Observation) -> np.ndarray:
    """Return (L, width) actions, rounded to float32 as RoboTwin does, or raise ValueError to say what came instead.

    An arm or gripper that an action leaves out stays as it was.
    """
    if isinstance(reply, Mapping):
        reply = reply.get("actions", [reply])
    if not _is_sequence(reply) or not len(reply):
        raise ValueError("no actions")
    is_one_flat_action = not isinstance(reply[0], Mapping) and not _is_sequence(reply[0])
    rows = [observation.state if space == JOINTS else observation.end_effectors]
    for action in [reply] if is_one_flat_action else reply:
        rows.append(_named(action, space, rows[-1]) if isinstance(action, Mapping) else _flat(action, space))
    return np.array(rows[1:], np.float32).astype(np.float64)


def _flat(action: Any, space: ActionSpace) -> np.ndarray:
    row = _numbers(action, "an action")
    if len(row) != space.width:
        others = [other.name for other in SPACES.values() if other.width == len(row)]
        advice = f": set policy.actions={others[0]}" if others else ""
        raise ValueError(f"actions of {len(row)} numbers, not {space.width}{advice}")
    return row


def _named(action: Mapping[Any, Any], space: ActionSpace, before: np.ndarray) -> np.ndarray:
    offered = [name for name, keys in ARM_KEYS.items() if any(_key(action, side, keys) for side in SIDES)]
    if offered and space.name not in offered:
        raise ValueError(f"{offered[0]} actions: set policy.actions={offered[0]}")
    row, used, lacking = before.copy(), {"action_type"}, []
    for side, arm in zip(SIDES, np.split(row, 2), strict=True):
        for keys, part in (ARM_KEYS[space.name], arm[:-1]), (GRIPPER_KEYS, arm[-1:]):
            key = _key(action, side, keys)
            if key is None:
                lacking.append(f"{side}_{keys[0]}")
                continue
            values = _numbers(action[key], key)
            if len(values) != len(part):
                raise ValueError(f"{len(values)} numbers as {key}, not {len(part)}: check the server's env_cfg_type")
            part[:] = values
            used.add(key)
    if lacking and (not action or set(action) - used):  # it may have meant them by another name
        raise ValueError(f"an action without {', '.join(lacking)}; its keys are {list(action)}")
    return row


def _key(action: Mapping[Any, Any], side: str, keys: tuple[str, ...]) -> str | None:
    return next((f"{side}_{key}" for key in keys if action.get(f"{side}_{key}") is not None), None)


def _numbers(value: Any, what: str) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{what} that is not numbers")
    return array.reshape(-1)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)
