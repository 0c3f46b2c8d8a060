"""What the simulator needs of a renderer, and SAPIEN's own. Ours for the CPU is in `envs.cpu_renderer`."""

from __future__ import annotations

import pkgutil
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import numpy as np

from envs.robotwin import probe, sensors
from envs.robotwin.patches import rendering
from envs.settings import SimSettings, SimulatorError

CPU_RENDERER = "envs.cpu_renderer.renderer:CpuRenderer"
"""It is loaded by name, so that it is no part of a job that does not use it."""


class Renderer(Protocol):
    def building(self) -> AbstractContextManager[None]:
        """Context manager in which RoboTwin builds a scene that this renderer can draw."""
        ...

    def watching_for_faults(self) -> AbstractContextManager[None]:
        """Context manager for building and drawing. It raises SimulatorError for a fault that would pass unseen."""
        ...

    def colours(self, camera: Any) -> np.ndarray:
        """Return the last picture that one of the scene's cameras took, as (height, width, 3) uint8."""
        ...

    def depth(self, camera: Any) -> np.ndarray:
        """Return its (height, width) metres along the optical axis, and 0 where there is nothing."""
        ...

    def clear_cache(self) -> None: ...

    def check(self) -> str:
        """Return the name of the device that it draws on, or raise SimulatorError."""
        ...


class VulkanRenderer:
    colours, depth = staticmethod(sensors.colours), staticmethod(sensors.depth)
    clear_cache = staticmethod(rendering.clear_cache)

    def __init__(self, shader: str) -> None:
        self._shader = shader

    def building(self) -> AbstractContextManager[None]:
        return rendering.renderer(self._shader)

    def watching_for_faults(self) -> AbstractContextManager[None]:
        return probe.working_denoiser() if self._shader == "rt" else nullcontext()

    def check(self) -> str:
        return probe.check_rendering(self._shader)


def renderer_for(settings: SimSettings) -> Renderer:
    if settings.uses_vulkan:
        return VulkanRenderer(settings.shader)
    try:
        return pkgutil.resolve_name(CPU_RENDERER)(settings.picture_size)
    except ImportError as error:
        raise SimulatorError(f"robotwin.shader=cpu cannot load ({error}); run `pip install numba`") from None
