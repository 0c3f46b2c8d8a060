"""SAPIEN drops a collision mesh that it cannot read, and RoboTwin an annotation. Both then build another scene."""

from __future__ import annotations

import json
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import IO, Any
from unittest.mock import patch

import sapien
from sapien.wrapper import actor_builder, urdf_loader

from envs.robotwin.faults import NATIVE_FAULT, UNREADABLE
from envs.settings import SimulatorError

MESH_SHAPES = ("PhysxCollisionShapeConvexMesh", "PhysxCollisionShapeTriangleMesh")


def damaged(what: object) -> SimulatorError:
    return SimulatorError(f"an asset is missing or damaged ({what}); restore it, or download RoboTwin's assets again")


@contextmanager
def raise_on_damaged_assets(creation: ModuleType, task: Any) -> Iterator[None]:
    """Context manager under which setting up `task` fails on a bad file. `creation` is RoboTwin's `create_actor`."""
    build, load_actors = actor_builder.ActorBuilder.build_physx_component, task.load_actors

    def build_whole(*args: Any, **kwargs: Any) -> Any:
        with _readable_meshes(type(task).__name__):
            return build(*args, **kwargs)

    def load_whole_actors() -> None:
        with _readable_annotations(creation):  # not for clutter, which is drawn from the annotations that parse
            load_actors()

    try:
        with (
            patch.object(actor_builder.ActorBuilder, "build_physx_component", build_whole),
            patch.object(task, "load_actors", load_whole_actors),
        ):
            yield
    except (SimulatorError, MemoryError):
        raise
    except Exception as error:
        loaders = {module.__file__ for module in (creation, actor_builder, urdf_loader)}
        in_loader = any(frame.f_code.co_filename in loaders for frame, _ in traceback.walk_tb(error.__traceback__))
        passing = isinstance(error, OSError) or NATIVE_FAULT.search(str(error))  # trying again may mend these
        if isinstance(error, UNREADABLE) or (in_loader and not passing):
            raise damaged(f"{type(error).__name__}: {error}") from error
        raise


@contextmanager
def raise_on_damaged_visuals() -> Iterator[None]:
    """Context manager for rendering. SAPIEN reads a visual mesh only when it first draws it."""
    try:
        yield
    except RuntimeError as error:
        if str(error).startswith("Failed to load scene"):
            raise damaged(error) from error
        raise


class _WatchedShape:
    """Stands in for one of SAPIEN's classes of collision shape, and notes the files that it fails on."""

    def __init__(self, make: Any, failed: list[str]) -> None:
        self._make, self._failed = make, failed

    def __call__(self, filename: str, **options: Any) -> Any:
        try:
            return self._make(filename=filename, **options)
        except RuntimeError:
            self._failed.append(filename)
            raise

    @property
    def load_multiple(self) -> Callable[..., Any]:
        return _WatchedShape(self._make.load_multiple, self._failed)


@contextmanager
def _readable_meshes(task: str) -> Iterator[None]:
    failed: list[str] = []
    physx = sapien.pysapien.physx  # the native module, in which SAPIEN's builder looks the classes up
    watched: dict[str, Any] = {name: _WatchedShape(getattr(physx, name), failed) for name in MESH_SHAPES}
    with patch.multiple(physx, **watched):
        yield
    for filename in failed:
        if not _is_readable(filename):  # a sound mesh may fail to give a hull, and upstream leaves it out too
            raise damaged(f"{filename}, which {task} loads")


def _is_readable(mesh: str) -> bool:
    """Only the loader of triangle meshes says whether it was the reading that failed."""
    try:
        sapien.physx.PhysxCollisionShapeTriangleMesh(mesh, [1, 1, 1], sapien.physx.PhysxMaterial(0, 0, 0))
    except RuntimeError as error:
        return Path(mesh).is_file() and "failed to load" not in str(error)
    return True


@contextmanager
def _readable_annotations(creation: ModuleType) -> Iterator[None]:
    """Faults are noted and raised afterwards, because RoboTwin reads annotations under a bare `except`."""
    faults: list[Exception] = []
    articulation = creation.ArticulationActor

    def open_annotation(path: Path, *args: Any, **kwargs: Any) -> IO[Any]:
        try:
            json.loads(Path(path).read_bytes())
        except (*UNREADABLE, OSError) as error:
            faults.append(damaged(path) if isinstance(error, UNREADABLE) else error)
        return Path(path).open(*args, **kwargs)

    def annotated_articulation(body: Any, annotation: Any, *args: Any, **kwargs: Any) -> Any:
        if annotation is None:
            faults.append(damaged(f"the model_data.json of a model of {body.get_name()}"))
        return articulation(body, annotation, *args, **kwargs)

    def report(*words: object) -> None:
        if "is not exist model file!" in words:  # after which it returns None for the object
            faults.append(damaged(f"a mesh of {words[0]}"))

    stand_ins: dict[str, Any] = {"open": open_annotation, "print": report, "ArticulationActor": annotated_articulation}
    try:
        with patch.multiple(creation, create=True, **stand_ins):
            yield
    finally:
        if faults:  # in place of whatever it led to
            raise faults[0]
