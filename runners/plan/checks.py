"""What can be checked without starting a worker. The sweep, its dry run and the doctor all go through this list."""

from __future__ import annotations

import importlib.util
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from envs.robotwin.source import Source
from envs.scenes import check_scene_file
from runners.cluster import machine
from runners.cluster.layout import lay_out, server_memory
from runners.config.specs import Sweep
from runners.episode.installation import Installation, forget_installations
from runners.errors import SETUP_ERRORS, UsageError
from runners.kinds.base import ANYTHING
from runners.kinds.policies.served import ServedKind
from runners.plan.comparisons import pairings
from runners.plan.screening import has_screened, listed_scenes

NEEDS = {
    "samples": "several samples for one observation",
    "trace": "the denoising trace",
    "guidance": "guided denoising",
    "objects": "the use of object states in place of pictures",
}
USES_CUROBO = """
import inspect, warp, curobo.wrap.reacher.motion_gen
from curobo.geom.sdf import world_mesh
if "wp.torch." in inspect.getsource(world_mesh):  # it does so only once it builds a planner, which needs a GPU
    warp.torch
"""
CHECK_ERRORS = (UsageError, OSError, *SETUP_ERRORS)


@dataclass(frozen=True)
class Check:
    part: Literal["command", "simulator", "policy", "machine"]
    """What is at fault if it fails. Jobs can be planned and counted on a machine that could not run them."""
    name: str
    run: Callable[[], str]
    """Returns what it found, or raises an error that says what to do."""

    def problem(self) -> str:
        try:
            self.run()
        except CHECK_ERRORS as error:
            return str(error)
        return ""


def all_checks(sweep: Sweep) -> Iterator[Check]:
    yield Check("command", "thresholds", partial(check_rules, sweep))
    if sweep.options.until:
        yield Check("command", "comparisons", lambda: f"{len(pairings(sweep))} to decide")
    yield Check("simulator", "simulator and assets", partial(_simulator, sweep))
    if any(job.task.scenes.file for job in sweep.jobs):
        yield Check("simulator", "scene file", partial(_scene_files, sweep))
    yield from _policy_checks(sweep)
    if any(job.task.may_run_curobo for job in sweep.jobs):
        yield Check("machine", "cuRobo", partial(_curobo, sweep))
    if sweep.options.cluster.address is None:  # a cluster's room is known only once it is joined
        yield Check("machine", "room", lambda: describe_room(sweep, [machine.this_node()], sweep.surely_renders))


def require_all(sweep: Sweep) -> None:
    for check in all_checks(sweep):
        check.run()


def check_rules(sweep: Sweep) -> str:
    tasks = defaultdict(list)
    for job in sweep.jobs:
        tasks[job.stages.rule, job.task.sim, job.calibration, job.task.has_own_demonstrations].append(job.task.name)
    for (rule, sim, calibration, has_own), names in tasks.items():
        rule.check(list(dict.fromkeys(names)), sim, calibration, has_own)
    return "given, published or to be calibrated"


def describe_room(sweep: Sweep, nodes: list[machine.Node], renders: bool) -> str:
    layout, needs = lay_out(sweep, nodes, renders), server_memory(sweep)
    found = f"{layout.workers} simulator(s) and {layout.servers} policy server(s), on {len(layout.cards)} GPU(s)"
    if needs.host:
        found += f"; each server needs {needs.host / 1e9:.1f} GB of memory"
    if needs.gpu:
        found += f", and {needs.gpu / 1e9:.1f} GB of its GPU"
    return found


def _policy_checks(sweep: Sweep) -> Iterator[Check]:
    tasks, cache_dir = defaultdict(list), sweep.options.cache_dir
    clustered = sweep.options.cluster.address is not None
    for task in sweep.by_task():
        tasks[task.policy].append(task.name)
    for policy, names in tasks.items():
        yield from (Check("policy", *named) for named in policy.checks(names, cache_dir, clustered))
        if isinstance(policy, ServedKind) and policy.downloads and not clustered:  # there, each node checks its own
            yield Check("machine", "disk", partial(policy.check_space, names, cache_dir))
    if any(stage.needs() for job in sweep.jobs for stage in job.stages.by_name().values()):
        yield Check("policy", "what the policy can give", partial(_needs, sweep))


def _needs(sweep: Sweep) -> str:
    for task, jobs in sweep.by_task().items():
        given = task.policy.gives(task.name)
        for group, stage in {item for job in jobs for item in job.stages.by_name().items()}:
            lacking = sorted(set(stage.needs()) - set(given))
            if lacking and ANYTHING not in given:
                what = NEEDS.get(lacking[0], f"the policy's {lacking[0]}")
                raise UsageError(
                    f"{group} {stage.label()} needs {what}, which this policy cannot give on {task.name}; "
                    f"it gives {', '.join(given) or 'one chunk per query'} (docs/policies.md)"
                )
    return "all that is needed"


def _simulator(sweep: Sweep) -> str:
    forget_installations()
    has_gpu = sweep.options.cluster.address is not None or bool(machine.gpu_memories())
    for task in sweep.by_task():
        found = Installation.of(task, sweep.options.cache_dir)
        data_types = Source.find(found.sim).config(task.sim.task_config).get("data_type", {})
        task.policy.check_observations(data_types, has_gpu)
    return f"{found.revisions.source} {found.revisions.revision}, assets in {found.sim.root}"


def _scene_files(sweep: Sweep) -> str:
    for task, jobs in sweep.by_task().items():
        if task.scenes.file:
            listed_scenes(task, max(job.episodes for job in jobs))
            if (found := Installation.of(task, sweep.options.cache_dir)).revisions.source == "checkout":
                check_scene_file(task.scenes.file, Path(found.sim.root), task.name, task.sim.task_config)
    return "lists enough scenes"


def _curobo(sweep: Sweep) -> str:
    is_installed = importlib.util.find_spec("curobo") is not None
    for task, jobs in sweep.by_task().items():
        plans_poses, episodes = task.sim.actions == "ee", max(job.episodes for job in jobs)
        if not task.may_run_curobo or (not plans_poses and has_screened(task, episodes, sweep.options.cache_dir)):
            continue
        if is_installed:
            return _import_curobo()
        if plans_poses:
            raise UsageError("RoboTwin plans to poses with cuRobo (v0.7.8): install it, or pass robotwin.expert=cpu")
        raise UsageError(
            "RoboTwin's expert needs cuRobo (v0.7.8) to screen scenes: install it, "
            "or pass scenes.file=expert_scenes.json, or robotwin.expert=cpu"
        )
    return "not needed, since the scenes are in the cache"


def _import_curobo() -> str:
    """In a process of its own, since it loads Torch and CUDA."""
    done = subprocess.run([sys.executable, "-c", USES_CUROBO], capture_output=True, text=True)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise UsageError(
            f"cuRobo is installed, but does not load ({reason}). RoboTwin needs v0.7.8, "
            'and that needs an older Warp: pip install "warp-lang<1.13"'
        )
    return "loads"
