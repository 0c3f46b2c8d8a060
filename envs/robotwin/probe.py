"""Check that this process's card renders with the settings of episodes: once beforehand, and as they run."""

from __future__ import annotations

import ctypes
import faulthandler
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from envs.robotwin.quiet import muted
from envs.settings import SimulatorError

DENOISER_ERROR = re.compile(r"(?:Failed to (?:initialize )?denois|OIDN Error|CUDA Error).*", re.IGNORECASE)
"""What SAPIEN's renderer logs before it carries on without a denoiser. It raises nothing."""

_picture_seconds: float | None = None


class DenoiserError(SimulatorError):
    """The card ray-traces, but its pictures are not denoised as the policy's training data were."""


@contextmanager
def working_denoiser() -> Iterator[None]:
    """Context manager that raises if a denoiser fails to start or to run. Each new camera starts its own."""
    with muted() as output:
        yield
        ctypes.CDLL(None).fflush(None)
    if found := dict.fromkeys(DENOISER_ERROR.findall(output.getvalue())):
        raise DenoiserError(
            f"the denoiser failed, so the policy would see noisy pictures ({'; '.join(found)}). It needs an NVIDIA "
            "GPU with free memory. SAPIEN bundles OIDN 2.0.1; newer cards need 2.3.3 or later in sapien/oidn_library. "
            "Without a GPU, set robotwin.shader=default"
        )


def limit_pictures(seconds: float) -> None:
    """From now on, end this process if an observation's pictures take longer. It is for a worker of its own."""
    global _picture_seconds
    _picture_seconds = seconds


@contextmanager
def picture_deadline() -> Iterator[None]:
    """Context manager for taking pictures. A card can hang with the GIL held, so the timer is not Python's."""
    if _picture_seconds is None:
        yield
        return
    faulthandler.dump_traceback_later(_picture_seconds, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def check_rendering(shader: str) -> str:
    """Return the name of the device that rendered a red box, or say what is wrong with it."""
    try:
        with muted(), working_denoiser() if shader == "rt" else nullcontext():
            picture, device = _render_red_box(shader)
    except DenoiserError:
        raise
    except RuntimeError as error:
        raise SimulatorError(
            f"cannot render with the {shader} shader ({error}). On a GPU, install its Vulkan driver. Without one, "
            "robotwin.shader=cpu draws the starter's scenes, and lavapipe draws any (docs/paper.md)"
        ) from None
    red, green, blue = picture[picture.shape[0] // 2, picture.shape[1] // 2, :3]
    if not red > 2 * max(green, blue):
        raise SimulatorError(f"{device} drew a red box as ({red:.2f}, {green:.2f}, {blue:.2f}); check its driver")
    return device


def _render_red_box(shader: str) -> tuple[np.ndarray, str]:
    from envs.robotwin.patches.rendering import render_device, sapien, use_shader

    use_shader(shader)
    if shader == "rt":  # RoboTwin's settings
        sapien.render.set_ray_tracing_samples_per_pixel(32)
        sapien.render.set_ray_tracing_path_depth(8)
        sapien.render.set_ray_tracing_denoiser("oidn")
    sapien.render.set_global_config(max_num_materials=50_000, max_num_textures=50_000)  # fixed by the first scene
    system = sapien.render.RenderSystem(render_device())
    scene = sapien.Scene([sapien.physx.PhysxCpuSystem(), system])
    scene.set_ambient_light([0.8, 0.8, 0.8])
    builder = scene.create_actor_builder()
    builder.add_box_visual(sapien.Pose([1, 0, 0]), half_size=[0.2] * 3, material=[1, 0, 0])
    builder.build_static()
    camera = scene.add_camera("probe", 64, 48, 1.0, 0.1, 10)
    scene.update_render()
    camera.take_picture()
    device = system.device
    return camera.get_picture("Color"), device.name + (f" at {device.pci_string}" if device.is_cuda() else "")
