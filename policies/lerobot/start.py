"""How the server starts LeRobot. Everything is imported on use, so that a bare interpreter can say what it lacks."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import suppress
from importlib import metadata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from policies.serving.batching import Model

LIBRARY = "LeRobot"


def open_model(arguments: argparse.Namespace) -> Model:
    from pace_actions import SPACES
    from policies.base import ServerError
    from policies.lerobot.cameras import check_camera_names
    from policies.lerobot.interface import read_interface
    from policies.lerobot.layout import Checkpoint
    from policies.lerobot.version import version_fault

    with suppress(metadata.PackageNotFoundError):  # importing it will say so
        if fault := version_fault(metadata.version("lerobot"), sys.executable):
            raise ServerError(fault)
    checkpoint, camera_names = Checkpoint.in_folder(arguments.checkpoint), arguments.camera_names or {}
    read_interface(checkpoint, camera_names, SPACES[arguments.actions])
    if not arguments.managed:  # a sweep's names are for all of its checkpoints, and it has checked them
        check_camera_names([checkpoint], camera_names)
    device = configure_torch(arguments.memory_fraction, arguments.device)
    from policies.lerobot.model import LeRobotModel

    return LeRobotModel(
        arguments.checkpoint, arguments.task, device, camera_names, arguments.cache_dir, SPACES[arguments.actions]
    )


def configure_torch(memory_fraction: float | None, wanted: str | None) -> str:
    """Make results repeatable, and return Torch's name for the device."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    import torch

    from policies.base import ServerError

    torch.set_num_threads(1)  # the thread count changes how sums round
    if wanted == "cpu" or (wanted is None and not torch.cuda.is_available()):
        return "cpu"
    if not torch.cuda.is_available():
        raise ServerError(
            f"Torch finds no GPU, and this server was told to use one. Check the driver and that {sys.executable} "
            "has a CUDA build of Torch, or set policy.gpu_share=0."
        )
    torch.use_deterministic_algorithms(True, warn_only=True)
    if memory_fraction:
        torch.cuda.set_per_process_memory_fraction(memory_fraction)
    return "cuda"
