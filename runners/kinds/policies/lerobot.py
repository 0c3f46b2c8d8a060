"""`policy=lerobot`: a LeRobot checkpoint, or one for each task, from a folder or the Hub."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from envs.starter.tasks import TASKS
from pace_actions import SPACES, ActionSpace
from pace_actions.objects import FEATURES
from policies.base import CAMERAS, PolicyError
from policies.lerobot.cameras import check_camera_names
from policies.lerobot.checkpoints import SAVED_AS, LeRobotCheckpoints
from policies.lerobot.interface import Interface, read_interface
from policies.lerobot.layout import OBJECTS, Checkpoint
from policies.lerobot.version import version_fault
from policies.serving.launch import ServerProcess
from runners.errors import UsageError
from runners.kinds.base import PolicyCheck, TaskContext
from runners.kinds.policies.served import ServedKind, known_version

GPU_SHARE = 0.6

_checked: dict[LeRobotKind, dict[str, Interface]] = {}
"""What `checks` found for each task. The fleet is laid out before any kind is prepared, and must know the cameras."""


class LeRobotKind(ServedKind):
    package = "lerobot"
    manual = "docs/policies.md"
    checkpoints_class = LeRobotCheckpoints
    camera_names: dict[str, Literal["head_camera", "left_camera", "right_camera"] | None] | None
    actions: Literal["joints", "ee"]
    share_is_guessed: bool = False
    interface: Interface | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_share(cls, options: dict[str, Any]) -> dict[str, Any]:
        if options.get("gpu_share") is not None:
            return options
        return options | {"gpu_share": GPU_SHARE if _has_gpu() else 0, "share_is_guessed": True}

    def checks(self, tasks: Sequence[str], cache_dir: Path, clustered: bool) -> Iterator[PolicyCheck]:
        def files() -> str:
            found = {task: self.source(cache_dir).find(task) for task in tasks}
            check_camera_names(found.values(), self.camera_names or {})
            _checked[self] = {task: self._interface(checkpoint, task) for task, checkpoint in found.items()}
            types = ", ".join(sorted({interface.type for interface in _checked[self].values()}))
            return f"{types} for {len(tasks)} task(s), reading {', '.join(self.cameras()) or 'no camera'}"

        def device() -> str:
            if clustered and self.share_is_guessed:
                raise UsageError(f"on a cluster, set policy.gpu_share: {GPU_SHARE} of a GPU, say, or 0 for the CPU")
            return f"{self.gpu_share:g} of a GPU for each server" if self.gpu_share else "the CPU"

        def interpreter() -> str:
            found = self.check_interpreter("LeRobot", clustered)
            version = None if clustered else known_version(self.python, self.package)  # each server checks its own too
            if version and (fault := version_fault(version, str(self.python))):
                raise UsageError(fault)
            return found

        yield from (("checkpoints", files), ("the policy's device", device))
        yield "LeRobot's interpreter", interpreter

    async def prepare(self, context: TaskContext) -> LeRobotKind:
        checkpoint = await asyncio.to_thread(self.source(context.cache_dir).find, context.task)
        interface = self._interface(checkpoint, context.task)
        return (await super().prepare(context)).updated(interface=interface)

    def identity(self) -> dict[str, Any]:
        settings = {"name": "lerobot", "version": self.version, "noise_seeded": True}
        settings["device"] = "gpu" if self.gpu_share else "cpu"
        return settings | ({"type": self.interface.type, "cameras": self.interface.images} if self.interface else {})

    def action_space(self) -> ActionSpace:
        return SPACES[self.actions]

    def modules(self) -> list[str]:
        return ["policies.lerobot.start", "policies.openpi.client"]

    def checkpoint_set(self) -> str | None:
        """Every training run ends in `checkpoints/STEP/pretrained_model`, so only the rest tells two apart."""
        if not (source := self.checkpoints or "").startswith("/"):
            return source
        return "/".join([part for part in Path(source).parts[1:] if part not in ("checkpoints", SAVED_AS)][-2:])

    def cameras(self) -> Sequence[str]:
        known = [self.interface] if self.interface else list(_checked.get(self, {}).values())
        return tuple(name for name in CAMERAS if not known or any(name in found.cameras for found in known))

    def gives(self, task: str) -> Sequence[str]:
        if interface := self.interface or _checked.get(self, {}).get(task):
            return *interface.gives, *["objects"] * bool(interface.objects)
        return super().gives(task)

    def start(self, folder: Path, task: str, **options: Any) -> ServerProcess:
        return super().start(
            folder, task, kind="lerobot", batch_size=1, camera_names=self.camera_names, actions=self.actions, **options
        )

    def _interface(self, checkpoint: Checkpoint, task: str) -> Interface:
        interface, given = (
            read_interface(checkpoint, self.camera_names or {}, self.action_space()),
            FEATURES * len(TASKS.get(task, ())),
        )
        if interface.objects not in (0, given):
            raise PolicyError(
                f"{checkpoint.name} reads {interface.objects} numbers as {OBJECTS}, and {task} gives {given}"
            )
        return interface


def _has_gpu() -> bool:
    return any(Path("/dev").glob("nvidia[0-9]*")) and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
