"""Other people's results: the PACE authors' run folders, and RoboTwin's `_result.txt`."""

from __future__ import annotations

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from analysis import published
from analysis.runs import COSTS, SMOOTHNESS, InputError, Run, episode_frame, flatten

METADATA_FILE, RESULT_FILE = "metadata.json", "_result.txt"
ROBOTWIN_EPISODES = 100  # fixed in RoboTwin's evaluator, which does not write it down
LAUNCH = re.compile(r"\d{8}-\d{6}-\d+")
RESULT = re.compile(r"\s*Timestamp:(?P<time>.*)\s+Instruction Type:(?P<type>.*)\s+(?P<share>\d*\.?\d+)\s*")


def read_authors(folders: Iterable[Path], notes: list[str]) -> list[Run]:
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
        run, seed = _authors_run(folder, metadata), metadata["seed"]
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
    return _pool(runs)


def _authors_run(folder: Path, metadata: dict[str, Any]) -> Run:
    lines = list(_authors_episodes(folder / "episodes.jsonl"))
    unmeasured = (None,) * len(SMOOTHNESS)
    rows = [
        (line["episode"], line["scene_seed"], 0, line["success"], line.get("steps"), line.get("queries"), *unmeasured)
        for line in lines
    ]
    episodes = episode_frame(rows, folder)
    if fixed := re.fullmatch(r"fixed_h(\d+)", metadata["method"]):
        rule = {"name": "fixed", "horizon": int(fixed[1])}
        horizons = +Counter({int(fixed[1]): int(episodes["queries"].sum())})
    else:
        rule = {"name": metadata["method"], **_pick(metadata, "threshold", "max_horizon", "selector")}
        horizons = _authors_horizons(folder, episodes["episode"])
    settings = {
        "recorded_by": "the authors' evaluator",
        "robotwin": _pick(metadata, "task_config", "instruction_type", "upstream_commit"),
        "policy": {"name": "pi05", **_pick(metadata, "prediction_horizon")},
        "checkpoint": {"id": metadata.get("checkpoint_id")},
        "rule": rule,
    }
    launch = folder.parent / "launch.json"
    statuses = [metadata["status"], *([_read_json(launch, dict).get("status")] if launch.exists() else [])]
    expected = metadata.get("expected_episodes")
    requested = max(len(rows), expected if isinstance(expected, int) else 0)
    finished = all(status == "complete" for status in statuses) and len(rows) == requested > 0
    task, label = metadata["task"], metadata["method"]
    return Run("paper", task, label, flatten(settings), episodes, horizons, requested, finished, folder)


def _authors_episodes(path: Path) -> Iterator[dict[str, Any]]:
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
        yield stored


def _authors_horizons(folder: Path, episodes: Iterable[int]) -> Counter[int]:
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


def read_robotwin(paths: Iterable[Path]) -> list[Run]:
    """Read `_result.txt` files. They hold a rate and no scenes, so nothing can be paired with them."""
    runs = []
    seen: dict[tuple[Any, ...], Path] = {}
    for path in paths:
        found = RESULT.fullmatch(path.read_text(encoding="utf-8-sig", errors="replace"))
        if not found:
            raise InputError(f"{path} should hold 'Timestamp:', 'Instruction Type:' and a success fraction")
        successes = float(found["share"]) * ROBOTWIN_EPISODES
        if successes > ROBOTWIN_EPISODES or not math.isclose(successes, round(successes)):
            raise InputError(f"{path}: {found['share']} is no fraction of RoboTwin's {ROBOTWIN_EPISODES} episodes")
        task, policy, config, checkpoint = _robotwin_names(path)
        settings = {
            "robotwin": {"task_config": config, "instruction_type": found["type"].strip()},
            "policy": {"name": policy},
            "checkpoint": {"id": checkpoint},
        }
        if (first := seen.setdefault((task, str(settings), found["time"].strip()), path)) != path:
            raise InputError(f"{path} is a duplicate of {first}; remove one")
        # Successes come first, so that pooled evaluations count as agreeing repeats: the cautious case.
        rows = [(i, i, 0, i < round(successes), None, *(None for _ in COSTS)) for i in range(ROBOTWIN_EPISODES)]
        episodes = episode_frame(rows, path)
        run = Run("robotwin", task, "default", flatten(settings), episodes, Counter(), len(rows), True, path.parent)
        runs.append(replace(run, paired=False))
    return _pool(runs)


def _robotwin_names(path: Path) -> tuple[str, str | None, str | None, str | None]:
    """Return task, policy, config and checkpoint from `<task>/<policy>/<config>/<checkpoint>/<time>/`."""
    folders = path.parts[:-1]
    tasks = published.tasks()
    if len(folders) > 5 and folders[-1] not in tasks and (folders[-5] in tasks or folders[-6] == "eval_result"):
        return folders[-5], folders[-4], folders[-3], folders[-2]
    for index in range(len(folders) - 1, 0, -1):
        if folders[index] in tasks:  # whatever lies below the task is all that tells policies apart
            return folders[index], "/".join(folders[index + 1 :]) or None, None, None
    return folders[-1], None, None, None


def _pool(runs: Iterable[Run]) -> list[Run]:
    """Join the runs that agree in every setting. A scene met again is a repeat."""
    alike = defaultdict(list)
    for run in runs:
        alike[run.task, run.rule, frozenset(run.settings.items())].append(run)
    pooled = []
    for parts in alike.values():
        episodes = pd.concat([part.episodes for part in parts], ignore_index=True)
        episodes["repeat"] = episodes.groupby("scene").cumcount()
        counted = all(part.horizons or part.episodes.empty for part in parts)
        pooled.append(
            replace(
                parts[0],
                episodes=episodes,
                horizons=sum((part.horizons for part in parts if counted), Counter()),
                requested=sum(part.requested for part in parts),
                finished=all(part.finished for part in parts),
            )
        )
    return pooled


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
