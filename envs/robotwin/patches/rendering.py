"""RoboTwin always builds a ray-traced scene on whichever GPU SAPIEN finds first. These patches choose."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import sapien
import sapien.core
from sapien.wrapper import urdf_loader
from sapien.wrapper.actor_builder import ActorBuilder

from envs.settings import has_software_vulkan

SHADER_SETTERS = (
    "set_camera_shader_dir",
    "set_ray_tracing_samples_per_pixel",
    "set_ray_tracing_path_depth",
    "set_ray_tracing_denoiser",
)
RENDER_CLASSES = (
    "RenderMaterial",
    "RenderTexture2D",
    "RenderBodyComponent",
    "RenderShapeBox",
    "RenderShapeSphere",
    "RenderShapeCylinder",
)


class Inert:
    """Stands in for anything that only the renderer would read."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __call__(self, *args: object, **kwargs: object) -> Inert:
        return self

    def __getattr__(self, name: str) -> Inert:
        if name.startswith("__"):
            raise AttributeError(name)
        return self


class PhysicsOnlyScene(sapien.Scene):
    # Cameras are made inert, not dropped: placing each one draws from the generator that then places the objects.
    add_camera: Any = Inert()
    update_render: Any = Inert()
    add_point_light = add_directional_light = set_ambient_light = Inert()
    ambient_light = (0.5, 0.5, 0.5)


@contextmanager
def no_renderer() -> Iterator[None]:
    """Build scenes without Vulkan, with the same objects and physics."""
    with (
        without_vulkan(
            lambda: PhysicsOnlyScene([sapien.physx.PhysxCpuSystem()]), dict.fromkeys(RENDER_CLASSES, Inert), []
        ),
        patch.object(ActorBuilder, "build_render_component", Inert()),
    ):
        yield


@contextmanager
def without_vulkan(scene: Callable[[], Any], stand_ins: dict[str, Any], bodies: list[Any]) -> Iterator[None]:
    """Build scenes with `stand_ins` for SAPIEN's render classes. `bodies` gets each entity with its stand-in body."""
    add_component = sapien.Entity.add_component

    def add_or_note(entity: Any, component: Any) -> Any:
        if not isinstance(component, stand_ins["RenderBodyComponent"]):
            return add_component(entity, component)
        bodies.append((entity, component))
        return entity

    with ExitStack() as stack:
        stack.enter_context(_scenes_from(scene))
        replaced = stand_ins | dict.fromkeys((*SHADER_SETTERS, "set_global_config"), Inert)
        for module in (sapien.render, sapien.pysapien.render):
            stack.enter_context(patch.multiple(module, **replaced))  # type: ignore[arg-type]
        for name in "RenderMaterial", "RenderTexture2D":
            stack.enter_context(patch.object(urdf_loader, name, stand_ins[name]))
        stack.enter_context(patch.object(sapien.Entity, "add_component", add_or_note))
        yield


@contextmanager
def renderer(shader: str) -> Iterator[None]:
    """Build scenes that render on `render_device()`. RoboTwin itself always asks for the `rt` shader."""

    def scene() -> Any:
        return sapien.Scene([sapien.physx.PhysxCpuSystem(), sapien.render.RenderSystem(render_device())])

    with ExitStack() as stack:
        stack.enter_context(_scenes_from(scene))
        use_shader(shader)
        for setter in SHADER_SETTERS[:1] if shader == "rt" else SHADER_SETTERS:
            stack.enter_context(patch.object(sapien.render, setter, Inert))
        yield


def use_shader(name: str) -> None:
    """SAPIEN would take a bare name for any folder of that name in the working directory."""
    sapien.render.set_camera_shader_dir(str(Path(sapien.__file__).parent / "vulkan_shader" / name))


def clear_cache() -> None:
    sapien.render.clear_cache()


def render_device() -> Any:
    """Return the card that this process was given, if any. Vulkan itself ignores CUDA_VISIBLE_DEVICES."""
    has_a_card = re.match(r"\d|GPU-|MIG-", os.environ.get("CUDA_VISIBLE_DEVICES", ""))  # Slurm may say NoDevFiles
    return sapien.Device("cuda:0") if has_a_card and not has_software_vulkan() else None


@contextmanager
def _scenes_from(factory: Any) -> Iterator[None]:
    class Engine(Inert):
        def create_scene(self, config: Any) -> Any:
            sapien.physx.set_scene_config(config)
            return factory()

    # `SapienRenderer` is obsolete, and would claim the default card before the scene names its own.
    with patch.multiple(sapien.core, Engine=Engine, SapienRenderer=Inert):
        yield
