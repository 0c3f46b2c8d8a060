"""What only changes the rounding. It is no part of a job's identity, and is recorded for each run."""

from __future__ import annotations

import importlib.metadata
import os
import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

PACKAGES = ("pace-bench", "rlinf-robotwin-runtime", "sapien", "toppra", "torch", "numpy", "scipy", "ray")


@cache
def this_platform() -> dict[str, Any]:
    return {"versions": versions(), "cpu": _cpu(), "gpu": _gpu()}


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            found[package] = importlib.metadata.version(package)
    return found


def _cpu() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def _gpu() -> str | None:
    """Name the kinds of card on this machine, if this process may use one."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return None
    return ", ".join(sorted({name for name, _ in nvidia_cards()})) or None


def nvidia_cards() -> list[tuple[str, int]]:
    """Return each card's name, and its memory in bytes."""
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:  # there is no driver
        return []
    try:
        cards = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
        return [(str(pynvml.nvmlDeviceGetName(card)), pynvml.nvmlDeviceGetMemoryInfo(card).total) for card in cards]
    except pynvml.NVMLError as error:
        raise OSError(f"NVIDIA's driver cannot describe its GPUs: {error}") from None
    finally:
        pynvml.nvmlShutdown()
