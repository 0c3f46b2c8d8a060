"""Turn the command line into a checked `Sweep`, before any work starts."""

from __future__ import annotations

import json
import pkgutil
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from envs.catalog import STEP_LIMITS
from envs.robotwin.digests import task_files
from envs.settings import SimSettings
from pace_actions import JOINTS, ActionSpace
from policies.base import PolicyError
from runners.config import grid
from runners.config.sources import TASK_MARK
from runners.config.specs import JobOptions, JobSpec, RunOptions, Stages, Sweep, TaskSpec, default_cache_dir
from runners.errors import UsageError, unknown
from runners.fingerprint.files import Folders
from runners.kinds.base import Kind, PolicyKind, StageKind
from runners.kinds.builtin import BuiltinStage
from runners.kinds.custom import UserPolicy, UserStage
from runners.kinds.options import Options, absolute
from runners.kinds.policies.served import ServedKind
from runners.kinds.rules.fixed import FixedRule

PLAINER = {
    "a valid integer": "a whole number",
    "greater than or equal to": "at least",
    "less than or equal to": "at most",
}
Model = TypeVar("Model", bound=Options)


def parse(arguments: Sequence[str]) -> Sweep:
    configs = list(grid.expand(arguments))
    for name in "setup", *RunOptions.model_fields:
        _refuse_to_sweep(name, [config[name] for config in configs])
    for name in "root", "source", "shader":  # each holds for a whole process
        _refuse_to_sweep(f"robotwin.{name}", [config["robotwin"][name] for config in configs])
    kind = cache(_kind)  # a grid repeats each many times
    jobs = [_job(config, kind) for config in configs]
    policies = {job.task.policy for job in jobs}
    servers = [policy.updated(checkpoints=None) if isinstance(policy, ServedKind) else None for policy in policies]
    _refuse_to_sweep("a policy whose servers share out the GPUs", servers)
    _refuse_to_sweep_addresses([policy.addresses() for policy in policies])
    first = configs[0] | {"cache_dir": configs[0]["cache_dir"] or str(default_cache_dir())}
    options = _checked(RunOptions, _fields(RunOptions, first))
    return Sweep(_with_leaders(jobs), options, Folders(Path.cwd(), options.results_dir, options.cache_dir))


def _refuse_to_sweep(name: str, values: list[Any]) -> None:
    if any(value != values[0] for value in values):
        raise UsageError(f"{name} cannot vary within one sweep; run one command for each value")


def _refuse_to_sweep_addresses(addresses: list[Sequence[str]]) -> None:
    if any(others != addresses[0] for others in addresses):
        raise UsageError(
            "a policy whose servers keep state cannot vary within one sweep; run one command for each policy. "
            "To give one policy several servers, list them in brackets: policy.url='[ws://HOST:PORT,ws://HOST:PORT]'"
        )


def _job(config: dict[str, Any], kind: Callable[[str, str, str], Any]) -> JobSpec:
    setup, task, robotwin = config["setup"]["name"], config["task"]["name"], config["robotwin"]
    if setup == "starter" and (robotwin["root"] or robotwin["source"] == "checkout"):
        raise UsageError("the starter generates its own assets; robotwin.root and a checkout need setup=paper")
    try:
        robotwin["root"] = str(absolute(robotwin["root"])) if robotwin["root"] else ""
    except ValueError as error:
        raise UsageError(f"robotwin.root {error}") from None
    _check_task(task, robotwin)
    options = _checked(JobOptions, _fields(JobOptions, config))
    texts = {group: json.dumps(config[group]) for group in ("policy", "rule", "sampler", "filter", "disturbance")}
    texts["latency"] = json.dumps({"_target_": "runners.kinds.latency.LatencyKind", **config["latency"]})
    kinds = {group: kind(group, text, task if task in text else TASK_MARK) for group, text in texts.items()}
    if config["latency"]["steps"] == 0:  # in either mode
        del kinds["latency"]
    kinds["policy"] = _fitting_policy(kinds["policy"], kinds["rule"], robotwin["root"])
    policy, sim = kinds.pop("policy"), options.robotwin
    if task not in STEP_LIMITS and policy.training_demonstrations():
        raise UsageError(f"our policies know only RoboTwin's own tasks; choose another policy for {task}")
    sim, space = _with_its_pictures(sim, policy, config), policy.action_space()
    if space is not JOINTS:  # only RoboTwin's own `take_action` plans to poses
        sim = replace(sim, actions=space.name, stepping="upstream")
    kinds = {group: _for_actions(group, found, space) for group, found in kinds.items() if found}
    if policy.estimates_objects():
        kinds["rule"] = kinds["rule"].for_estimates()
    spec = TaskSpec(setup, task, sim, options.scenes, policy)
    origin = tuple(config["_overrides_"]), config.get("_leader_", "")
    return JobSpec(spec, Stages(**kinds), options.calibration, options.episodes, *origin)


def _check_task(task: str, robotwin: dict[str, Any]) -> None:
    """A task is one of RoboTwin's, or a user's own in their checkout."""
    if task not in STEP_LIMITS:
        has_checkout = robotwin["root"] and robotwin["source"] != "runtime"
        own = task_files(Path(robotwin["root"], "envs")) if has_checkout else {}
        if task not in own:
            error = unknown("task", task, {*STEP_LIMITS, *own})
            raise UsageError(f"{error} A task of your own needs setup=paper robotwin.root=CHECKOUT (docs/paper.md)")


def _fitting_policy(policy: PolicyKind, rule: StageKind, robotwin_root: str) -> PolicyKind:
    """A job's label must not name a horizon, or a rule, that the policy's short chunks would overrule."""
    try:
        policy = policy.located(robotwin_root)
        longest = policy.longest_chunk()
    except PolicyError as error:
        raise UsageError(str(error)) from None
    is_overruled = longest and rule.horizon > longest if isinstance(rule, FixedRule) else longest == 1
    if is_overruled:
        raise UsageError(
            f"rule {rule.label()} cannot run: this policy gives at most {longest} action(s) at a query. "
            f"Use rule=fixed rule.horizon={longest}"
        )
    return policy


def _with_its_pictures(sim: SimSettings, policy: PolicyKind, config: dict[str, Any]) -> SimSettings:
    typed = {text.partition("=")[0].lstrip("+") for text in config["_overrides_"]}
    for name, value in policy.picture_settings().items():
        if f"robotwin.{name}" in typed and getattr(sim, name) != value:
            raise UsageError(f"policy={policy.identity()['name']} sets robotwin.{name} itself; leave that out")
    return replace(sim, **policy.picture_settings())


def _for_actions(group: str, kind: StageKind, space: ActionSpace) -> StageKind:
    try:
        return kind.for_actions(space)
    except ValueError as error:
        raise UsageError(f"{group} {kind.label()} cannot run: {error} (docs/policies.md)") from None


def _kind(group: str, text: str, task: str) -> Kind | None:
    """A config's `_target_` is a user's class in `custom`, a plain class of ours beside a `_label_`, or a kind."""
    if not (options := json.loads(text)):
        return None
    if not isinstance(target := options.pop("_target_", None), str) or not target:
        raise UsageError(f"{group}=custom needs {group}._target_=module.Class")
    if "_ignore_" in options:
        try:
            return (UserPolicy if group == "policy" else UserStage).of(group, target, options, task)
        except (ValueError, TypeError) as error:
            raise UsageError(f"{group} {target}: {error}") from None
    if "follows" in options:
        options["follows"] = _kind(group, json.dumps(options["follows"]), task)
    if name := options.pop("_label_", None):
        return _checked(BuiltinStage, {"name": name, "target": target, "options": options}, f"{group} {name}: ")
    return _checked(pkgutil.resolve_name(target), options, f"{group}.")


def _with_leaders(jobs: list[JobSpec]) -> tuple[JobSpec, ...]:
    """Add the jobs that others follow, and merge jobs that are asked for twice."""
    merged: dict[JobSpec, JobSpec] = {}
    for job in [*(job.leader for job in jobs if job.leader), *jobs]:
        if merged.setdefault(job, job).episodes < job.episodes:
            merged[job] = job
    return tuple(merged.values())


def _fields(model: type[Options], config: dict[str, Any]) -> dict[str, Any]:
    return {name: config[name] for name in model.model_fields}


def _checked(model: type[Model], values: dict[str, Any], prefix: str = "") -> Model:
    """Build `model`, or put the first thing that is wrong into one line."""
    try:
        return model(**values)
    except TypeError as error:  # from a class that does not take these options
        raise UsageError(f"{prefix}{error}") from None
    except ValidationError as errors:
        first = errors.errors()[0]
    name = prefix + ".".join(str(part) for part in first["loc"] if part != "bool")
    if first["type"] == "literal_error":
        raise unknown(name, str(first["input"]), re.findall(r"'(\w+)'", first["msg"]))
    reason = re.sub("|".join(PLAINER), lambda found: PLAINER[found[0]], first["msg"])
    reason = reason.removeprefix("Input ").removeprefix("Value error, ")
    raise UsageError(f"{name} {reason}, not {first['input']!r}" if first["loc"] else name + reason)
