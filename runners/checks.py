"""What can be checked without starting a worker. A sweep runs these first, and so does the doctor."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from envs.scenes import check_scene_file
from runners.preparation import greet, listed_scenes
from runners.servers import checkpoints
from runners.specs import OpenPi, Pi05, Sweep, UsageError
from runners.thresholds import known_threshold, refuse_shared_calibration
from runners.world import world_of


def check_thresholds(sweep: Sweep) -> str:
    refuse_shared_calibration(sweep.jobs)
    for job in sweep.jobs:
        if job.rule.is_builtin("pace"):
            known_threshold(job)
    return "given, published or to be calibrated"


def requirements(sweep: Sweep) -> Iterator[tuple[str, Callable[[], str]]]:
    """Yield each check under its name. It returns what it found, or raises an error that says what to do."""
    policy = sweep.jobs[0].bench.policy
    yield "simulator and assets", partial(_simulator, sweep)
    if any(job.bench.scenes.file for job in sweep.jobs):
        yield "scene file", partial(_scene_files, sweep)
    if isinstance(policy, Pi05):
        yield "checkpoints", partial(_checkpoints, sweep)
        yield "openpi's interpreter", partial(_interpreter, sweep, policy)
    if any(isinstance(job.bench.policy, OpenPi) for job in sweep.jobs):
        yield "policy server", partial(_servers, sweep)


def _simulator(sweep: Sweep) -> str:
    for bench in sweep.by_bench():
        world = world_of(bench, sweep.options.cache_dir)
    return f"{world.source} {world.revision}, assets in {world.sim.root}"


def _scene_files(sweep: Sweep) -> str:
    for job in sweep.jobs:
        if job.bench.scenes.file:
            listed_scenes(job.bench, job.episodes)
    for bench in sweep.by_bench():
        world = world_of(bench, sweep.options.cache_dir)
        if bench.scenes.file and world.source == "checkout":
            check_scene_file(bench.scenes.file, Path(world.sim.root), bench.task, bench.sim.task_config)
    return "lists enough scenes"


def _checkpoints(sweep: Sweep) -> str:
    tasks: dict[Pi05, list[str]] = {}
    for bench in sweep.by_bench():
        assert isinstance(bench.policy, Pi05)
        tasks.setdefault(bench.policy, []).append(bench.task)
    for spec, names in tasks.items():
        if spec.checkpoints is None:
            raise UsageError(
                "policy=pi05 needs policy.checkpoints=DIR, or a Hugging Face id such as niejunnan25/pi05-robotwin"
            )
        checkpoints(spec, sweep.options.cache_dir).check(names)
    return f"weights and norm stats for {sum(map(len, tasks.values()))} task(s)"


def _interpreter(sweep: Sweep, spec: Pi05) -> str:
    if spec.python is None:
        raise UsageError(
            "policy=pi05 needs policy.python=PATH, the interpreter of openpi's environment, "
            "or OPENPI_PYTHON set to it (docs/serving.md)"
        )
    if sweep.options.cluster.address is None and shutil.which(spec.python) is None:
        raise UsageError(f"policy.python={spec.python} is not an executable")
    return spec.python


def _servers(sweep: Sweep) -> str:
    seeded = set()
    for bench in sweep.by_bench():
        if isinstance(bench.policy, OpenPi):
            seeded.add((greet(bench.policy, bench.task).expected or {})["noise_seeded"])
    return "answers; its noise is " + ("seeded" if all(seeded) else "not seeded, so reruns will differ")
