"""Rules and filters by their configs: build them, label them and say what identifies them."""

from __future__ import annotations

import hashlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pace import FixedHorizon, Pace, Rule
from pace.filters import Blend, LowPass, TemporalEnsemble
from pace.profiles import Kinematics, finite_number
from pace.rivals import ActivePace, GripperEvents, Shuffled
from runners.grid import group_config, unknown
from runners.specs import Component, JobSpec

FOLLOWERS = ("matched", "shuffled")  # they take their horizons from a finished PACE job
BUILTIN: dict[str, dict[str, Callable[..., Any]]] = {
    "rule": {
        "fixed": FixedHorizon,
        "matched": FixedHorizon,
        "gripper": GripperEvents,
        "shuffled": lambda counts: Shuffled(dict(counts)),
    },
    "filter": {"none": object, "blend": Blend, "ensemble": TemporalEnsemble, "lowpass": LowPass},
}
NEEDS = {"rule": ("horizon",), "filter": ("reset", "apply"), "policy": ("predict",)}
PACE_TAGS = {
    "space": "{}",
    "smoothing": "raw",
    "min_distance": "d{}",
    "percentile": "rho{:g}",
    "max_horizon": "max{}",
    "threshold": "t{:g}",
    "idle_ratio": "active{:g}",
    "floor": "floor{:g}",
}
FLOATS = ("threshold", "percentile", "idle_ratio", "floor", "travel", "rest", "decay", "cutoff")


def build(group: str, component: Component) -> Any:
    factory = _resolve(component.target) if component.target else BUILTIN[group][component.name]
    return factory(**component.options)


def build_rule(rule: Component, kinematics: Callable[[], Kinematics | None]) -> Rule:
    """Build a rule whose threshold or horizons have been filled in."""
    if not rule.is_builtin("pace"):
        return build("rule", rule)
    given = rule.options
    options = {name: given[name] for name in ("smoothing", "min_distance", "max_horizon")}
    options["kinematics"] = kinematics() if given["space"] == "cartesian" else None
    if given["idle_ratio"] is None:
        return Pace(given["threshold"], **options)
    return ActivePace(given["threshold"], idle_ratio=given["idle_ratio"], **options)


@cache
def checked(group: str, component: Component) -> Component:
    """Try the options out, and return them in one spelling, so that 5 and 5.0 make the same job."""
    if component.target:
        return _checked_plugin(group, component)
    if component.name not in (valid := {*BUILTIN[group], *(["pace"] if group == "rule" else [])}):
        raise unknown(group, component.name, valid)
    options = {
        name: finite_number(name, value, high=100 if name == "percentile" else 1e9)
        if name in FLOATS and value is not None
        else value
        for name, value in component.options.items()
    }
    if component.is_builtin("pace", *FOLLOWERS):
        if options["space"] not in ("joint", "cartesian"):
            raise unknown("space", str(options["space"]), ("joint", "cartesian"))
        finite_number("percentile", options["percentile"])
        finite_number("floor", options["floor"] or 0, high=1)
        build_rule(Component("pace", options | {"threshold": 0.0}), lambda: None)
    else:
        build(group, component)
    return replace(component, options=options)


def _checked_plugin(group: str, component: Component) -> Component:
    # Files by absolute path, because workers have other working directories.
    files = {name: str(Path(value).absolute()) for name, value in component.options.items() if _is_file(value)}
    component = replace(component, options=component.options | files)
    factory = _resolve(str(component.target))
    inspect.signature(factory).bind(**component.options)
    # A policy is not built here: it may need a worker's GPU.
    found = factory if group == "policy" else build(group, component)
    for method in NEEDS[group] if group != "policy" or inspect.isclass(factory) else ():
        if not callable(getattr(found, method, None)):
            raise ValueError(f"a {group} needs a method {method}(); see docs/extending.md")
    return component


def _resolve(target: str) -> Any:
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise ValueError(f"cannot import it ({error}); start in its folder, or install its package") from None


def reads_cameras(policy: Component) -> bool:
    return bool(getattr(_resolve(str(policy.target)), "cameras", ()))


def leader(job: JobSpec) -> JobSpec | None:
    """Return the PACE job that `job` takes its horizons from, if it does."""
    return replace(job, rule=replace(job.rule, name="pace")) if job.rule.is_builtin(*FOLLOWERS) else None


@cache
def identity(component: Component) -> dict[str, Any]:
    """Return what decides a component's behaviour. For a user's class that includes its module and files."""
    if component.target is None:
        return {"name": component.name, **component.options}
    options = {
        name: f"sha256:{_file_digest(Path(value))}" if _is_file(value) else value
        for name, value in component.options.items()
    }
    module = getattr(inspect.getmodule(_resolve(component.target)), "__file__", None)
    code = _file_digest(Path(module)) if module else None
    return {"name": f"custom:{component.name}", "target": component.target, "code": code, "options": options}


def _is_file(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) < 250 and Path(value).is_file()


def _file_digest(path: Path) -> str:
    found = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            found.update(block)
    return found.hexdigest()[:12]


def label(job: JobSpec) -> str:
    """Name the rule by how it departs from the defaults: `fixed_h25`, `pace_d5_rho10`, `pace+blend`."""
    text = _label("rule", job.rule)
    return text if job.filter is None else f"{text}+{_label('filter', job.filter)}"


def _label(group: str, component: Component) -> str:
    if component.is_builtin("fixed"):
        return f"fixed_h{component.options['horizon']}"
    if component.target:
        return component.name
    is_pace = component.is_builtin("pace", *FOLLOWERS)
    defaults = group_config(group, "pace" if is_pace else component.name)
    tags = PACE_TAGS if is_pace else {name: name + "{:g}" for name in component.options}
    parts = [component.name]
    for name, tag in tags.items():
        if (value := component.options[name]) != defaults[name]:
            preset = tag.partition("{")[0]
            is_preset = preset in ("active", "floor") and value == group_config(group, f"pace_{preset}")[name]
            parts.append(preset if is_preset else tag.format(value))
    return "_".join(parts)
