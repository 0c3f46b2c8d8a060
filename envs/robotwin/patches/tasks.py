"""Make each task the official one, on any filesystem, with no expert run beforehand."""

from __future__ import annotations

import glob
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest.mock import Mock, patch

from envs.catalog import STEP_LIMITS
from envs.robotwin.patches.files import damaged
from envs.robotwin.patches.rendering import Inert

READS_EXPERT_STATE = ("open_laptop", "place_object_scale", "put_object_cabinet")
MOTIONS = ("grasp_actor", "move", "take_dense_action")


@contextmanager
def official_scene(module: ModuleType, task: Any, runtime: bool) -> Iterator[None]:
    """Context manager for the setup of `task`, which is an instance of the class in `module`."""
    name = type(task).__name__
    with ExitStack() as stack:
        # It adds the table's offset to its default limits in place, which would move every later scene's clutter.
        clutter = type(task).get_cluttered_table
        stack.callback(setattr, clutter, "__defaults__", deepcopy(clutter.__defaults__))
        if getattr(module, "glob", None) is glob:
            stack.enter_context(patch.object(module, "glob", SimpleNamespace(glob=_sorted_listing)))
        if runtime and name == "place_fan":
            # The runtime passes arguments to a reward class that takes none. We never read rewards.
            stack.enter_context(patch.object(module, "Reward", Inert))
        if runtime and name == "place_empty_cup":
            stack.enter_context(patch.object(module, "create_actor", _with_fixed_coaster(module.create_actor, task)))
        yield


def _sorted_listing(pattern: str) -> list[str]:
    """Five tasks draw a model from a directory listing, whose order is the filesystem's."""
    if not (found := sorted(glob.glob(pattern))):  # noqa: PTH207
        raise damaged(pattern)
    return found


def _with_fixed_coaster(create_actor: Any, task: Any) -> Any:
    """The official coaster is static and follows the table's height. The runtime's is neither."""

    def create(scene: Any, **options: Any) -> Any:
        if options["modelname"] == "019_coaster":
            return create_actor(task, **options, is_static=True)
        return create_actor(scene, **options)

    return create


def rename_listed_models(task: Any, placeholders: dict[str, str]) -> dict[str, str]:
    """Name the models that this scene drew. A scene list from another filesystem may name others of their kind."""
    drawn = {
        getattr(task, f"selected_modelname{suffix}"): getattr(task, f"selected_model_id{suffix}")
        for suffix in ("", "_A", "_B")
        if hasattr(task, f"selected_modelname{suffix}") and hasattr(task, f"selected_model_id{suffix}")
    }
    kinds = {name: value.partition("/")[0] for name, value in placeholders.items()}
    return placeholders | {name: f"{kind}/base{drawn[kind]}" for name, kind in kinds.items() if kind in drawn}


class _FirstMotionError(Exception):
    pass


def recover_expert_state(task: Any) -> None:
    """Some success checks read what the expert noted before its first move. Run it just that far.

    Three of RoboTwin's tasks have such a check, and a user's own may.
    """
    name = type(task).__name__
    if name in READS_EXPERT_STATE or name not in STEP_LIMITS:
        stops: dict[str, Any] = dict.fromkeys(MOTIONS, Mock(side_effect=_FirstMotionError))
        with patch.multiple(task, **stops), suppress(_FirstMotionError):
            task.play_once()
