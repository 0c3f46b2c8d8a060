"""Which RoboTwin to run, and how. Importing this loads no simulator."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Literal

MAX_PICTURE_SIDE = 2048


class SimulatorError(RuntimeError):
    """The simulator or its files are at fault, and trying again cannot help. The message says how to mend it."""


def has_software_vulkan() -> bool:
    """Lavapipe, named as docs/paper.md says, is then the only device that SAPIEN sees."""
    return "lvp_icd" in os.environ.get("VK_DRIVER_FILES", os.environ.get("VK_ICD_FILENAMES", ""))


@dataclass(frozen=True)
class SimSettings:
    root: str
    """An official checkout, or any folder that holds `assets/`."""
    source: Literal["auto", "checkout", "runtime"] = "auto"
    task_config: str = "demo_clean"
    instruction_type: Literal["unseen", "seen"] = "unseen"
    stepping: Literal["exact", "fast", "upstream"] = "exact"
    shader: Literal["rt", "default", "cpu"] = "rt"
    picture_size: tuple[int, int] | None = None
    """Width and height, in place of those of the task config's cameras."""
    expert: Literal["curobo", "cpu"] = "curobo"
    actions: Literal["joints", "ee"] = "joints"
    """The policy's action space. Poses are planned to by the `expert`'s planner, in RoboTwin's own `take_action`."""

    def __post_init__(self) -> None:
        if self.picture_size and self.uses_vulkan:
            raise ValueError("picture_size goes with robotwin.shader=cpu")
        if self.picture_size and not all(1 <= side <= MAX_PICTURE_SIDE for side in self.picture_size):
            raise ValueError(f"picture_size takes a width and a height from 1 to {MAX_PICTURE_SIDE}")

    @property
    def uses_vulkan(self) -> bool:
        """Whether it does so when it renders."""
        return self.shader != "cpu"

    @property
    def ray_traces(self) -> bool:
        return self.shader == "rt"

    def for_films(self, has_stand_ins: bool) -> SimSettings:
        """Return them for an episode whose only pictures are its video's. Ray tracing stays if it was asked for."""
        return replace(self, shader="cpu") if has_stand_ins and not self.ray_traces else self
