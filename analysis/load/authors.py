"""The run folders that the evaluator of PACE's authors writes."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.load.episodes import from_rows
from analysis.load.runs import Run, pool_repeats
from analysis.load.settings import flatten

METADATA_FILE = "metadata.json"
PER_TASK = frozenset({"checkpoint.id", "rule.threshold"})
LAUNCH = re.compile(r"\d{8}-\d{6}-\d+")


def read(folders: Iterable[Path], notes: list[str]) -> list[Run]:
    """Read folders that hold `metadata.json`. Seeds are pooled, and further runs of a seed are repeats."""
    runs = []
    launches: dict[tuple[Any, ...], Path] = {}
    for folder in folders:
        metadata = _read_json(folder / METADATA_FILE, dict)
        if "method" not in metadata and not (folder / "episodes.jsonl").exists():
            continue  # another program's file of that common name
        for name, kind in {"task": str, "method": str, "seed": int, "status": str}.items():
            if not isinstance(metadata.get(name), kind):
                raise InputError(f"{folder / METADATA_FILE} needs {name!r}, of type {kind.__name__}")
        run, seed = _run(folder, metadata), metadata["seed"]
        # <launch>/<task>/<method>/seed<N>[/evaluation]
        for launch in filter(LAUNCH.fullmatch, folder.parts[-5:-3]):
            if (first := launches.setdefault((launch, run.task, run.rule, seed), folder)) != folder:
                raise InputError(f"{folder} is a duplicate of {first}; remove one")
        if not run.finished:
            notes.append(
                f"Incomplete run: {run.task}, {run.rule}, seed {seed} has status {metadata['status']!r} "
                f"and {len(run.episodes)} episodes."
            )
        runs.append(run)
    return pool_repeats(runs)


def _run(folder: Path, metadata: dict[str, Any]) -> Run:
    episodes = from_rows(list(_episodes(folder / "episodes.jsonl")), folder)
    if fixed := re.fullmatch(r"fixed_h(\d+)", metadata["method"]):
        rule = {"name": "fixed", "horizon": int(fixed[1])}
        length = metadata.get("prediction_horizon")
        ran = min(int(fixed[1]), length) if isinstance(length, int) else int(fixed[1])
        horizons = +Counter({ran: int(episodes["calls"].sum())})
    else:
        rule = {"name": metadata["method"], **_pick(metadata, "threshold", "max_horizon", "selector")}
        horizons = _horizons(folder, episodes["episode"])
    settings = {
        "recorded_by": "the evaluator of PACE's authors",
        "robotwin": _pick(metadata, "task_config", "instruction_type", "upstream_commit"),
        "policy": {"name": _policy(metadata), **_pick(metadata, "prediction_horizon")},
        "checkpoint": {"id": metadata.get("checkpoint_id")},
        "rule": rule,
    }
    launch = folder.parent / "launch.json"
    statuses = [metadata["status"], *([_read_json(launch, dict).get("status")] if launch.exists() else [])]
    expected = metadata.get("expected_episodes")
    requested = max(len(episodes), expected if isinstance(expected, int) else 0)
    finished = all(status == "complete" for status in statuses) and len(episodes) == requested > 0
    return Run(
        "paper",
        metadata["task"],
        metadata["method"],
        flatten(settings),
        episodes,
        requested,
        finished,
        (folder,),
        horizons,
        per_task=PER_TASK,
        created=(folder / METADATA_FILE).stat().st_mtime,
    )


def _policy(metadata: dict[str, Any]) -> str | None:
    """Return the config that the server reported, without the task's name at its end."""
    server = metadata.get("server_metadata")
    config = server.get("config") if isinstance(server, dict) else None
    return config.removesuffix(f"_{metadata['task']}") if isinstance(config, str) else None


def _episodes(path: Path) -> Iterator[dict[str, Any]]:
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    for number, line in enumerate(lines, start=1):
        if line.isspace():
            continue
        try:
            stored = json.loads(line)
        except ValueError as error:
            if number == len(lines) and not line.endswith(b"\n"):
                return  # still being written
            raise InputError(f"{path} is damaged at line {number}: {error}") from None
        for name, kind in {"episode": int, "scene_seed": int, "success": bool}.items():
            if not isinstance(stored, dict) or type(stored.get(name)) is not kind:
                raise InputError(f"{path} needs {name!r}, of type {kind.__name__}, at line {number}")
        renamed = {"scene": stored["scene_seed"], "calls": stored.get("queries")}
        yield _pick(stored, "episode", "success", "steps") | renamed


def _horizons(folder: Path, episodes: Iterable[int]) -> Counter[int]:
    """Count the selected horizons, unless the copy lacks some episode's queries."""
    horizons = Counter[int]()
    for episode in episodes:
        path = folder / f"episode_{episode:03d}_queries.json"
        if not path.exists():
            return Counter()
        queries = _read_json(path, list)
        if not all(isinstance(query, dict) and type(query.get("horizon")) is int for query in queries):
            raise InputError(f"{path} needs a whole-number 'horizon' for every query")
        horizons.update(query["horizon"] for query in queries)
    return horizons


def _pick(stored: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: stored.get(name) for name in names}


def _read_json(path: Path, kind: type) -> Any:
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not isinstance(stored, kind):
        raise InputError(f"{path} should hold a JSON {'object' if kind is dict else 'array'}")
    return stored
