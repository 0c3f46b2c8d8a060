"""Expand a command line, in Hydra's syntax, into one plain config for each point of its grid.

Hydra's own multirun composes every point, one after another. Tasks are the widest axis and differ only in
name, so they are left out of the composing here.
"""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import yaml

from envs.catalog import STEP_LIMITS
from runners.config.axes import MAX_POINTS, Axes, Axis, experiment_runs, read_axes
from runners.config.sources import GROUPS, TASK_MARK, Sources
from runners.errors import UsageError, unknown

FOLLOWS, CONFIG_DIR = "rule.follows", "--config-dir="
Point = tuple[tuple[str, str], ...]
"""Options and their values."""


def expand(arguments: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yield resolved configs, task by task. Each has the `_overrides_` that give that one point."""
    flags = [argument for argument in arguments if argument.startswith(CONFIG_DIR)][-1:]
    sources = Sources(flags[0].removeprefix(CONFIG_DIR) if flags else None)
    typed = read_axes([text for text in arguments if not text.startswith((CONFIG_DIR, "--multirun"))], sources)
    experiments = typed.pop("experiment").values if "experiment" in typed else []
    sweeps = [axes | typed for name in experiments for axes in _runs(name, typed, sources)] or [typed]
    if sum(math.prod(len(axis.values) for key, axis in axes.items() if key != "task") for axes in sweeps) > MAX_POINTS:
        raise UsageError(f"the grid has more than the limit of {MAX_POINTS:,} jobs per task; split it")
    grid, by_task = _Grid(sources), defaultdict[str, dict[str, None]](dict)
    with sources.hydra():
        for axes in sweeps:
            for point in grid.points(axes):
                overrides = [*(f"{'+' * axes[key].is_added}{key}={value}" for key, value in point), *flags]
                text = json.dumps(grid.compose(point) | {"_overrides_": overrides})
                for task in _tasks(axes.get("task"), everything=bool(experiments)):
                    by_task[task][text] = None
    grid.check_options({key for axes in sweeps for key in axes})
    return (json.loads(text.replace(TASK_MARK, task)) for task, texts in by_task.items() for text in texts)


def as_yaml(arguments: Sequence[str], key: str) -> str:
    """Return what `--cfg job` prints: a document for each point, or only its part under `key`."""
    parts: list[Any] = [
        {name: x for name, x in config.items() if not name.startswith("_")} for config in expand(arguments)
    ]
    for name in filter(None, key.split(".")):
        if lacking := [part for part in parts if not isinstance(part, dict) or name not in part]:
            raise unknown("--package", key, lacking[0] if isinstance(lacking[0], dict) else ())
        parts = [part[name] for part in parts]
    return yaml.safe_dump_all(parts, sort_keys=False, allow_unicode=True)


def _runs(experiment: str, typed: Axes, sources: Sources) -> list[Axes]:
    runs = experiment_runs(experiment, sources)
    if "rule" in typed and len(runs) > 1 and any("rule" in axes for axes in runs):
        raise UsageError(f"experiment={experiment} chooses its own rules; leave out rule= or experiment=")
    return runs


class _Grid:
    def __init__(self, sources: Sources) -> None:
        self._sources, self._known = sources, set(GROUPS)
        self._unused: list[tuple[str, str]] = []
        self.compose = cache(self._compose)

    def points(self, axes: Axes) -> Iterator[Point]:
        """An option goes to the points that have it, so `rule=fixed,pace rule.horizon=5,25` makes three jobs."""
        used = set(GROUPS)
        for groups in _product(axes, [key for key in axes if key in (*GROUPS, FOLLOWS) and key != "task"]):
            config = self.compose(groups)
            options = set(_leaves(config, ""))
            options |= {key for key in axes if axes[key].is_added and _may_be_added(key, options)}
            used |= options | ({FOLLOWS} if "follows" in config["rule"] else set())
            yield from (groups + rest for rest in _product(axes, [key for key in axes if key in options - {FOLLOWS}]))
        self._known |= used
        self._unused += [(key, axis.line) for key, axis in axes.items() if axis.line and key not in used]

    def check_options(self, keys: set[str]) -> None:
        """Refuse an option that no point has, or that stands in an experiment's line and no point of that line has."""
        for key in sorted(keys - self._known):
            group, _, name = key.partition(".")
            if group in GROUPS:
                if owners := [
                    x for x in self._sources.choices(group) if _is_option(name, self._sources.config(group, x))
                ]:
                    raise UsageError(f"{key} goes with {' or '.join(f'{group}={owner}' for owner in owners)}")
                if key.startswith("policy.args.") and "policy._ignore_" not in self._known:
                    if "policy.folder" not in self._known:
                        raise UsageError(f"{key} goes with policy=robotwin")
                    raise UsageError(f"write +{key}=... to pass an argument to the policy")
                if f"{group}._ignore_" in self._known:
                    raise UsageError(f"write +{key}=... to pass an option to your own class")
            raise unknown("option", key, self._known)
        if self._unused:
            key, line = self._unused[0]
            raise UsageError(
                f"{key} applies to no job of the line {line!r}; each line is a sweep of its own, "
                f"so move {key} to the line whose {key.partition('.')[0]} has it"
            )

    def _compose(self, point: Point) -> dict[str, Any]:
        """A rule that `follows` another holds that rule's config, and passes its options on to it."""
        values, sources = dict(point), self._sources
        follower, named = sources.config("rule", values.get("rule", "pace")), values.pop(FOLLOWS, None)
        if "follows" not in follower:
            return sources.compose(values)
        leaders = [name for name in sources.choices("rule") if "follows" not in sources.config("rule", name)]
        if (leader := named or follower["follows"]) not in leaders:
            raise unknown(FOLLOWS, leader, leaders)
        led = sources.compose(values | {"rule": leader})
        return led | {"rule": follower | {"follows": led["rule"]}, "_leader_": leader}


def _product(axes: Axes, keys: list[str]) -> Iterator[Point]:
    return (tuple(zip(keys, values, strict=True)) for values in product(*(axes[key].values for key in keys)))


def _may_be_added(key: str, options: set[str]) -> bool:
    """A user's class takes any option, and a policy's folder takes any of `policy.args`."""
    is_argument = key.startswith("policy.args.") and "policy.folder" in options
    return is_argument or f"{key.partition('.')[0]}._ignore_" in options


def _is_option(name: str, config: dict[str, Any]) -> bool:
    """A class that a config names is not for an override to change."""
    return name in config and not (name in ("_target_", "_label_") and config[name])


def _leaves(config: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, value in config.items():
        if isinstance(value, dict):
            yield from _leaves(value, prefix if name == "follows" else f"{prefix}{name}.")
        elif prefix not in ("task.", "setup.") and _is_option(name, config):
            yield prefix + name


def _tasks(axis: Axis | None, everything: bool) -> list[str]:
    if axis is None:
        return list(STEP_LIMITS) if everything else ["place_shoe"]
    return axis.values
