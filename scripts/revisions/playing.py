"""Play the same sweeps under two versions of pace-bench, through nothing but its public commands."""

from __future__ import annotations

import importlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from records.format import NOT_OUTCOMES
from runners.config.axes import latest
from runners.paths import HOME

TINY = HOME / "tests" / "policies"
PLAY = """
import json, sys, runners
for number, sweep in enumerate(json.load(sys.stdin)):
    runners.run(*sweep.split(), "workers=0", "save_chunks=true", "cache_dir=cache", f"results_dir=results/{number}")
"""


class ProbeError(RuntimeError):
    pass


def disagreements(sweeps: list[str], versions: tuple[Path, Path], scratch: Path) -> dict[str, str]:
    """Return how the sweeps that differ do so. Each version starts from an empty cache."""
    models = _tiny_models(" ".join(sweeps), scratch)
    places = scratch / "before", scratch / "after"
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        # A server that keeps state cannot serve both versions at once.
        needs_server = any("{xpolicylab}" in sweep for sweep in sweeps)
        urls = [stack.enter_context(closing(_stateful_server())).url if needs_server else "" for _ in versions]
        typed = [[_each_option_once(sweep.format(**models, xpolicylab=url)) for sweep in sweeps] for url in urls]
        list(threads.map(_play, typed, versions, places))
    found = {
        sweep: _difference(*(_outcomes(place / "results" / str(n)) for place in places))
        for n, sweep in enumerate(sweeps)
    }
    return {sweep: difference for sweep, difference in found.items() if difference}


def _play(sweeps: list[str], version: Path, place: Path) -> None:
    place.mkdir()
    shutil.copy(Path(__file__).with_name("probe_policy.py"), place)
    environment = os.environ | {"PYTHONPATH": str(version), "OMP_NUM_THREADS": "1"}
    options: dict[str, Any] = {"cwd": place, "env": environment, "input": json.dumps(sweeps)}
    done = subprocess.run([sys.executable, "-c", PLAY], capture_output=True, text=True, **options)
    if done.returncode:
        raise ProbeError(f"the version in {version} could not play its episodes:\n{done.stderr[-2000:]}")


def _outcomes(results: Path) -> dict[str, dict[str, Any]]:
    """Read the files themselves, since the two versions' formats may differ."""
    found = {}
    for path in results.glob("*/job.json"):
        job = json.loads(path.read_bytes())
        name = " ".join([job["task"], *job["provenance"]["overrides"]])
        for line in path.with_name("episodes.jsonl").read_text().splitlines():
            episode = json.loads(line)
            chunks = path.parent / "chunks" / f"episode_{episode['episode']:06d}.npz"
            episode["chunks"] = np.load(chunks)["chunks"].tobytes() if chunks.exists() else None
            found[f"episode {episode['episode']} of {name}"] = (
                episode | dict.fromkeys(NOT_OUTCOMES) | {"events": episode.get("events")}
            )
    return found


def _difference(before: dict[str, dict[str, Any]], after: dict[str, dict[str, Any]]) -> str:
    """A task or a field that only one version has is no change of behaviour."""
    shared = sorted(before.keys() & after.keys())
    for name in shared:
        changed = [field for field, value in before[name].items() if after[name].get(field, value) != value]
        if changed:
            return f"the {', '.join(changed)} of {name}"
    return "" if shared else "they have no episode in common"


def _stateful_server() -> Any:
    return importlib.import_module("tests.policies.stateful_server").StatefulServer(length=200)


def _tiny_models(sweeps: str, scratch: Path) -> dict[str, Path]:
    """Build the tests' checkpoints, if any sweep needs them."""
    found = {name: scratch / name for name in ("pi05", "openpi", "lerobots", "lerobot")}
    builders = {"openpi": ("tiny_pi05.py", "pi05", "click_bell"), "lerobot": ("tiny_lerobot.py", "lerobots")}
    for library, (script, folder, *arguments) in builders.items():
        if f"{{{library}}}" not in sweeps:
            continue
        python = os.environ.get(f"{library.upper()}_PYTHON")
        if not python:
            raise ProbeError(f"a served policy's code has changed, so set {library.upper()}_PYTHON, as .ci/run does")
        environment = os.environ | {"PYTHONPATH": str(HOME), "HF_HUB_OFFLINE": "1"}
        subprocess.run([python, TINY / script, "build", found[folder], *arguments], check=True, env=environment)
        shrunk = shlex.join([python, str(TINY / script)]) if library == "openpi" else shlex.quote(python)
        found[library].write_text(f'#!/bin/sh\n[ "$1" = -m ] && exec {shrunk} "$@"\nexec {shlex.quote(python)} "$@"\n')
        found[library].chmod(0o755)
    return found


def _each_option_once(sweep: str) -> str:
    return " ".join(latest(*sweep.split()))
