"""Turn the command line into a checked `Sweep`, before any work starts."""

from __future__ import annotations

import math
import os
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from envs.settings import SimSettings
from policies.starter.recipe import Recipe
from runners import components, grid
from runners.cache import default_cache_dir
from runners.specs import (
    Bench,
    CalibrationOptions,
    Cluster,
    Component,
    Extras,
    JobSpec,
    Limits,
    OpenPi,
    Pi05,
    PolicySpec,
    RunOptions,
    SceneOptions,
    Sweep,
    UsageError,
)

POLICIES: dict[str, Callable[..., PolicySpec]] = {"starter": Recipe, "openpi": OpenPi, "pi05": Pi05}
KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", Path: "a path"}
Spec = TypeVar("Spec")


def parse(arguments: Sequence[str]) -> Sweep:
    configs = list(grid.expand(arguments))
    for name in (
        "setup",
        "workers",
        "results_dir",
        "cache_dir",
        "dry_run",
        "cluster",
        "limits",
        "video",
        "save_chunks",
    ):
        _refuse_to_sweep(name, [config[name] for config in configs])
    for name in ("root", "source", "shader"):  # each holds for a whole process
        _refuse_to_sweep(f"robotwin.{name}", [config["robotwin"][name] for config in configs])
    jobs = [_job(config) for config in configs]
    servers = [job.bench.policy for job in jobs if isinstance(job.bench.policy, Pi05)]
    _refuse_to_sweep("a π0.5 server's options", [replace(spec, checkpoints=None) for spec in servers])
    if servers and len(servers) < len(jobs):
        raise UsageError("policy=pi05 needs a sweep of its own, because it shares out the GPUs")
    return Sweep(_with_prerequisites(jobs), _options(configs[0]))


def _refuse_to_sweep(name: str, values: list[Any]) -> None:
    if any(value != values[0] for value in values):
        raise UsageError(f"{name} cannot vary within one sweep; run one command for each value")


def _options(config: dict[str, Any]) -> RunOptions:
    values = {name: config[name] for name in ("workers", "results_dir", "dry_run")}
    values["cache_dir"] = config["cache_dir"] or str(default_cache_dir())
    parts = {
        "cluster": _typed(Cluster, config["cluster"], "cluster."),
        "limits": _typed(Limits, config["limits"], "limits."),
    }
    options = _typed(RunOptions, values | parts)
    for name in ("results_dir", "cache_dir"):
        folder = getattr(options, name)
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise UsageError(f"{name} needs a folder that you can write to, which {nearest} is not")
    return options


def _job(config: dict[str, Any]) -> JobSpec:
    setup, robotwin = config["setup"]["name"], config["robotwin"]
    if setup == "starter" and (robotwin["root"] or robotwin["source"] == "checkout"):
        raise UsageError("the starter generates its own assets; robotwin.root and a checkout need setup=paper")
    root = _convert(robotwin["root"], Path | None, "robotwin.root")
    bench = Bench(
        setup,
        config["task"]["name"],
        _typed(SimSettings, robotwin | {"root": str(root or "")}, "robotwin."),
        _typed(SceneOptions, config["scenes"], "scenes."),
        _policy(config["policy"]),
    )
    action_filter = _component("filter", config["filter"])
    parts = {
        "bench": bench,
        "rule": _component("rule", config["rule"]),
        "filter": None if action_filter.is_builtin("none") else action_filter,
        "calibration": _typed(CalibrationOptions, config["calibration"], "calibration."),
        "extras": _typed(Extras, {name: config[name] for name in ("video", "save_chunks")}),
    }
    return _typed(JobSpec, {"episodes": config["episodes"], **parts})


def _policy(config: dict[str, Any]) -> PolicySpec:
    if "_target_" in config:
        return _component("policy", config)
    options = dict(config)
    if (name := options.pop("name")) not in POLICIES:
        raise grid.unknown("policy", str(name), POLICIES)
    for key in "checkpoints", "python":  # either may also be a Hub id, or a command on the PATH
        if options.get(key) and (path := Path(str(options[key])).expanduser()).exists():
            options[key] = str(path.absolute())
    return _typed(POLICIES[name], options, "policy.")


def _component(group: str, config: dict[str, Any]) -> Component:
    options = dict(config)
    name, target = options.pop("name"), options.pop("_target_", None)
    if "_target_" in config and not (isinstance(target, str) and target):
        raise UsageError(f"{group}=custom needs {group}._target_=module.Class")
    try:
        return components.checked(group, Component(str(name or target.rpartition(".")[2]), options, target))
    except (ValueError, TypeError) as error:
        raise UsageError(f"{group} {name or target}: {error}") from None


def _with_prerequisites(jobs: list[JobSpec]) -> tuple[JobSpec, ...]:
    """Add the PACE jobs that others follow, and merge jobs that are asked for twice."""
    merged: dict[JobSpec, JobSpec] = {}
    for job in [*filter(None, map(components.leader, jobs)), *jobs]:  # leaders first, so that few have to wait
        key = job.key
        if key not in merged or merged[key].episodes < job.episodes:
            merged[key] = job
    return tuple(merged.values())


def _typed(spec: Callable[..., Spec], values: dict[str, Any], prefix: str = "") -> Spec:
    hints = _hints(spec)
    converted = {name: _convert(value, hints[name], prefix + name) for name, value in values.items()}
    try:
        return spec(**converted)
    except ValueError as error:
        raise UsageError(f"{prefix}{error}") from None


@cache
def _hints(spec: object) -> dict[str, Any]:
    return typing.get_type_hints(spec)


def _convert(value: Any, hint: Any, name: str) -> Any:
    if typing.get_origin(hint) is Literal:
        if value not in typing.get_args(hint):
            raise grid.unknown(name, str(value), typing.get_args(hint))
        return value
    kinds = typing.get_args(hint) if isinstance(hint, types.UnionType) else (hint,)
    if type(value) in kinds and (type(value) is not float or math.isfinite(value)):
        return value
    if type(value) is int and float in kinds:
        return float(value)
    if type(value) in (str, int, float) and value != "":
        if Path in kinds:  # absolute, because loading a checkout changes the working directory
            return Path(str(value)).expanduser().absolute()
        if str in kinds:
            return str(value)
    raise UsageError(f"{name} must be {' or '.join(KINDS[kind] for kind in kinds if kind in KINDS)}, not {value!r}")
