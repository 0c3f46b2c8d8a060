"""Find a task's objects in its scene, with no code for a particular task."""

from __future__ import annotations

from typing import Any


def task_objects(task: Any) -> dict[str, Any]:
    """Return the entities and articulations that the task's class keeps, by the name that it keeps them under."""
    named: dict[int, tuple[str, Any]] = {}
    for name, value in sorted(vars(task).items()):
        parts = {f"{name}[{index}]": part for index, part in enumerate(value)} if type(value) is list else {name: value}
        # RoboTwin wraps a task's objects, and keeps clutter under a name of its own.
        named |= {
            id(part.actor): (key, part.actor) for key, part in parts.items() if hasattr(type(part), "get_contact_point")
        }
    return {name: thing for name, thing in named.values() if not name.startswith(("cluttered", "table", "wall"))}


def bodies(thing: Any) -> list[Any]:
    """Return the PhysX components of an entity or an articulation."""
    return [part for part in getattr(thing, "links", None) or thing.components if hasattr(part, "collision_shapes")]


def loose_bodies(thing: Any) -> list[Any]:
    return [body for body in bodies(thing) if getattr(body, "kinematic", True) is False]
