"""Torch keeps its modes for each thread. This carries the caller's over to the thread that runs the policy."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

Value = TypeVar("Value")


def under_present_modes(work: Callable[[], Value]) -> Callable[[], Value]:
    """Return `work`, set to run in any thread under this thread's gradient mode, autocast, device and stream."""
    torch = sys.modules.get("torch")  # a program that has not imported it has no modes
    modes = _modes(torch) if torch else []

    def run() -> Value:
        with ExitStack() as stack:
            for mode in modes:
                stack.enter_context(mode())
            return work()

    return run


def _modes(torch: Any) -> list[Callable[[], Any]]:
    modes: list[Callable[[], Any]] = [
        partial(torch.inference_mode, torch.is_inference_mode_enabled()),
        partial(torch.set_grad_enabled, torch.is_grad_enabled()),
    ]
    modes += [partial(torch.autocast, device, dtype) for device, dtype in _autocasts(torch).items()]
    default_device = torch.empty(0).device
    if default_device.type != "cpu":
        modes.append(partial(torch.device, default_device))
    if torch.cuda.is_initialized():
        modes.append(partial(torch.cuda.stream, torch.cuda.current_stream()))
    return modes


def _autocasts(torch: Any) -> dict[str, Any]:
    if hasattr(torch, "get_autocast_dtype"):
        return {name: torch.get_autocast_dtype(name) for name in ("cpu", "cuda") if torch.is_autocast_enabled(name)}
    before_version_2_4 = {
        "cpu": (torch.is_autocast_cpu_enabled(), torch.get_autocast_cpu_dtype()),
        "cuda": (torch.is_autocast_enabled(), torch.get_autocast_gpu_dtype()),
    }
    return {name: dtype for name, (enabled, dtype) in before_version_2_4.items() if enabled}
