"""A RoboTwin task behind reset, observe and step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from envs.base import Snapshot
from envs.robotwin import sensors
from envs.robotwin.building import build_task, joint_state, release
from envs.robotwin.fast_stepping import FastStepper
from envs.robotwin.instructions import draw_instruction
from envs.robotwin.patches.files import raise_on_damaged_visuals
from envs.robotwin.patches.shortcuts import fast_scene
from envs.robotwin.patches.tasks import rename_listed_models
from envs.robotwin.probe import picture_deadline
from envs.robotwin.renderers import renderer_for
from envs.robotwin.source import Source
from envs.robotwin.stepping import ExactStepper, PoseStepper, Stepper
from envs.scenes import Scene
from envs.settings import SimSettings, SimulatorError
from envs.starter.tasks import object_state
from pace_actions import JOINTS, SPACES

STEPPERS = {"upstream": Stepper, "exact": ExactStepper, "fast": FastStepper}
VIDEO_SIZE = 320, 240
RESETS_PER_CACHE_CLEAR = 5  # as the official evaluator


class RoboTwinEnv:
    """An `Environment`. Without `render`, it needs no Vulkan and has no cameras; scenes and physics are the same."""

    def __init__(self, settings: SimSettings, task: str, render: bool = False) -> None:
        self.settings, self.name, self.render = settings, task, render
        self._renderer: Any = renderer_for(settings) if render else None
        self.space = SPACES[settings.actions]
        self.task: Any = None
        self.episode = 0
        """Its number, which RoboTwin's evaluator shows to a policy."""
        self.steps = 0
        self.termination: str | None = None
        self.joint_path: list[np.ndarray] = []
        """For poses: the joint targets that each of this episode's actions ended at."""
        self._resets = 0
        self._stepper: Any = None
        self._video_camera: Any = None

    def reset(self, seed: int) -> None:
        # Once SAPIEN's last camera is gone it drops its shaders, which take seconds to compile again.
        cameras = self.task.cameras if self.task is not None and self.render else None
        self.close()
        self._resets += 1
        if self.render and self._resets % RESETS_PER_CACHE_CLEAR == 0:
            self._renderer.clear_cache()
        shortcut = fast_scene if self.settings.stepping == "fast" else None
        with self._checked_rendering():
            drawing = self._renderer.building() if self.render else None
            task = build_task(self.settings, self.name, seed, drawing=drawing, shortcut=shortcut)
        self.task = task  # only now, so that no episode runs on cameras whose denoiser failed
        del cameras
        self._stepper = STEPPERS[self.settings.stepping](task) if self.space is JOINTS else PoseStepper(task)
        self.steps, self.termination, self.joint_path = 0, None, []

    @property
    def failed_plans(self) -> int:
        """How often an arm stayed where it was in this episode, because no plan reached its pose."""
        return self._stepper.failed_plans

    def describe(self, scene: Scene, repeat: int) -> str:
        """Return the instruction for `scene`, which this environment has just been reset to."""
        scene = replace(scene, placeholders=rename_listed_models(self.task, scene.placeholders))
        folder = Source.find(self.settings).descriptions
        return draw_instruction(folder, self.name, scene, repeat, self.settings.instruction_type)

    def observe(self, cameras: Sequence[str] = (), depth: Sequence[str] = (), robotwin: bool = False) -> Snapshot:
        seen = Snapshot(joint_state(self.task), object_state(self.task), {}, arm_poses=sensors.arm_poses(self.task))
        if robotwin:
            seen.robotwin.update(self._own_observation())
        if not cameras and not depth:
            return seen
        with self._checked_rendering(), picture_deadline():
            self.task._update_render()
            for name in dict.fromkeys([*cameras, *depth]):
                camera = self._camera(name)
                camera.take_picture()
                seen.camera_matrices[name] = sensors.matrices(camera)
                if name in cameras:
                    seen.images[name] = self._renderer.colours(camera)
                if name in depth:
                    seen.depth[name] = self._renderer.depth(camera)
        return seen

    def step(self, action: np.ndarray, counted: bool = True) -> None:
        if self.task is None or self.termination is not None:
            raise RuntimeError("no episode is under way; call reset")
        action = np.asarray(action, dtype=np.float64)
        if action.shape != (self.space.width,):
            raise ValueError(f"an action has shape ({self.space.width},), not {action.shape}")
        if not self.space.is_valid(action, joint_state(self.task) if self.space is JOINTS else None):
            self.termination = "invalid_action"
            return
        self.steps += counted
        succeeded = self._stepper.step(action)
        if counted and self.space is not JOINTS:
            self.joint_path.append(joint_state(self.task))
        if succeeded:
            self.termination = "success"
        elif self.steps >= self.task.step_lim:
            self.termination = "step_limit"

    def video_frame(self) -> np.ndarray:
        """Render the head camera's view through a camera of its own, drawing no random number."""
        if self._video_camera is None:
            head = self._camera("head_camera")
            width, height = VIDEO_SIZE if self.settings.picture_size else (head.width, head.height)
            self._video_camera = self.task.scene.add_camera("video", width, height, head.fovy, 0.1, 100)
            self._video_camera.entity.set_pose(head.entity.get_pose())
        with raise_on_damaged_visuals(), picture_deadline():
            self.task.scene.update_render()
            self._video_camera.take_picture()
            return self._renderer.colours(self._video_camera)

    def close(self) -> None:
        if self.task is not None:
            release(self.task)
        self.task = self._stepper = self._video_camera = None

    def _own_observation(self) -> dict[str, Any]:
        with self._checked_rendering(), picture_deadline():
            now = type(self.task).get_obs(self.task)  # the stepper has replaced the object's own
        values = {name: value for name, value in vars(self.task).items() if isinstance(value, int | float | str | None)}
        values |= {"take_action_cnt": self.steps, "test_num": self.episode, "ep_num": self.episode}
        withheld = frozenset(name for name in dir(self.task) if name not in values and not name.startswith("__"))
        return values | {"now_obs": now, "withheld": withheld}

    @contextmanager
    def _checked_rendering(self) -> Iterator[None]:
        with (
            raise_on_damaged_visuals(),
            self._renderer.watching_for_faults() if self.render else nullcontext(),
        ):
            yield

    def _camera(self, name: str) -> Any:
        if not self.render:
            raise SimulatorError("this environment was made without a renderer, so it has no cameras")
        rig = self.task.cameras
        cameras = dict(zip(rig.static_camera_name, rig.static_camera_list, strict=True))
        if rig.collect_wrist_camera:
            cameras |= {"left_camera": rig.left_camera, "right_camera": rig.right_camera}
        if name not in cameras:
            raise SimulatorError(f"the policy reads camera {name!r}; this task config has {', '.join(cameras)}")
        return cameras[name]
