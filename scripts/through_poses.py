"""Compare the starter's policy as joints and as poses: the same chunks, turned into poses, should fare alike.

python -m scripts.through_poses [SWEEP OPTION...]
"""

from __future__ import annotations

import asyncio
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import runners
from envs.robotwin.kinematics import EndEffectors
from envs.robotwin.source import Source
from envs.settings import SimSettings
from pace_actions import END_EFFECTORS, JOINTS
from policies.base import Observation
from policies.starter.network import StarterPolicy
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.plan.planner import Plan
from runners.progress import Progress


class AsPoses:
    actions = "ee"

    def __init__(self, weights: str, assets: str) -> None:
        sim = SimSettings(assets, "runtime")
        self._policy, self._kinematics = StarterPolicy(Path(weights).read_bytes()), EndEffectors(sim)
        base = Source.find(sim).embodiment(sim.task_config)[1]["robot_pose"][0]
        self._origin, self._heading = np.array(base[:3]), Rotation.from_quat(np.roll(base[3:], -1))

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        joints = self._policy.predict(observation, seed)
        poses = np.empty((len(joints), END_EFFECTORS.width))
        poses[:, END_EFFECTORS.grippers] = joints[:, JOINTS.grippers]
        for arm, columns in enumerate(JOINTS.arms):
            local = self._kinematics.poses(arm, joints[:, columns])
            turned = self._heading * Rotation.from_quat(np.roll(local[:, 3:], -1, axis=1))
            poses[:, END_EFFECTORS.arms[arm]] = self._origin + self._heading.apply(local[:, :3])
            poses[:, END_EFFECTORS.quaternions[arm]] = np.roll(turned.as_quat(), 1, axis=1)
        return poses


def main() -> None:
    options = latest("task=place_shoe", "rule=fixed,pace", *sys.argv[1:])
    runners.run(*options)
    plan = Plan(parse(options))
    asyncio.run(plan.prepare(Progress()))
    task = next(iter(plan.jobs.values())).task
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "weights.npz")
        weights.write_bytes(task.policy.model_dump()["weights"])
        own = "policy=custom", "policy._target_=scripts.through_poses.AsPoses", "policy._ignore_=[assets]"
        shared = [option for option in options if not option.startswith("policy.")]
        files = f"+policy.weights={weights}", f"+policy.assets={task.installation.sim.root}"
        runners.run(*latest(*shared, *own, *files))


if __name__ == "__main__":
    main()
