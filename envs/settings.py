"""Which RoboTwin to run, and how. Importing this loads no simulator."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Literal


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
    shader: Literal["rt", "default"] = "rt"
    expert: Literal["curobo", "cpu"] = "curobo"
    actions: Literal["joints", "ee"] = "joints"
    """The policy's action space. Poses are planned to by the `expert`'s planner, in RoboTwin's own `take_action`."""
