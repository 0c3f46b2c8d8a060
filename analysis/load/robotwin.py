"""RoboTwin's `_result.txt`, which holds a rate and no scenes, so that nothing can be paired with it."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from analysis import published
from analysis.errors import InputError
from analysis.load.episodes import from_rows
from analysis.load.runs import Run, pool_repeats
from analysis.load.settings import flatten, frozen, split
from analysis.wording import counted, listed

EPISODES = 100  # the default of RoboTwin's evaluator, which does not write its count down
FILE_NAME = re.compile(r"_result(.*)\.txt")  # forks add a suffix, as in _result_clean.txt
SHARE = re.compile(r"\d*\.?\d+")
BATCH_FIELDS = ("Batch Workers", "Skipped Seeds")  # they say how an evaluation went, and not what was evaluated
VIDEO = re.compile(r"episode_?(\d+).*\.mp4")
TOP = "eval_result"
TIME = re.compile(r"\d{4}-?\d\d-?\d\d(\D?\d\d\D?\d\d(\D?\d\d(\.\d+)?)?)?")  # with any character for the colons


@dataclass(frozen=True)
class _Place:
    """What a result's path says: `<tree>/<task>/<policy>/<config>/<checkpoint, in one folder or more>/<time>/`."""

    tree: Path
    task: str
    policy: str | None = None
    config: str | None = None
    checkpoint: str | None = None


def read(paths: Iterable[Path], assume_episodes: int, notes: list[str]) -> list[Run]:
    trees: dict[Run, Path] = {}
    seen: dict[tuple[Any, ...], Path] = {}
    for path in paths:
        official = path.name == "_result.txt"
        content = _content(path)
        if content is None:
            problem = f"{path} should hold 'Timestamp:', 'Instruction Type:' and, last, a success fraction"
            if official:
                raise InputError(problem)
            notes.append(f"Left out: {problem}.")
            continue
        (fields, share), place = content, _place(path)
        time, instruction_type = fields.pop("Timestamp"), fields.pop("Instruction Type")
        settings = {
            "robotwin": {"task_config": place.config, "instruction_type": instruction_type},
            "policy": {"name": place.policy},
            "checkpoint": {"id": place.checkpoint},
            "result_file": None if official else path.name,
            # A line that a fork has added may be a setting, so results that differ in it are kept apart.
            "result": {name: value for name, value in fields.items() if name not in BATCH_FIELDS},
        }
        if (first := seen.setdefault((place, str(settings), time), path)) != path:
            raise InputError(f"{path} is a duplicate of {first}; remove one")
        trees[_run(path, place, settings, share, assume_episodes)] = place.tree
    runs = _apart_by_tree(trees, notes)
    if guessed := sum(run.assumed for run in runs):
        notes.append(
            f"RoboTwin does not record how many episodes ran. {assume_episodes} are assumed for "
            f"{counted(guessed, 'result file')}, marked ‡; --assume-episodes changes that."
        )
    if len(runs) > guessed:
        notes.append(f"The episodes of {counted(len(runs) - guessed, 'result file')} were counted from the videos.")
    alike = split(runs, lambda run: (run.task, frozen(run.settings)))
    if repeated := sorted({same[0].task for same in alike if len(same) > 1}):
        notes.append(
            f"Evaluations of one checkpoint at several times count as repeats, on {listed(repeated)}. "
            f"If a setting changed between them, move them into separate {TOP} folders."
        )
    return pool_repeats(runs)


def _content(path: Path) -> tuple[dict[str, str], float] | None:
    """Return the file's `Name: value` lines and the fraction after them, if it has that form."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines or not SHARE.fullmatch(lines[-1]) or not all(":" in line for line in lines[:-1]):
        return None
    fields = {name.strip(): value.strip() for name, value in (line.split(":", 1) for line in lines[:-1])}
    if len(fields) < len(lines) - 1 or not {"Timestamp", "Instruction Type"} <= fields.keys():
        return None
    return fields, float(lines[-1])


def _run(path: Path, place: _Place, settings: dict[str, Any], share: float, assume_episodes: int) -> Run:
    filmed = _filmed(path.parent)
    assumed = not _is_fraction_of(share, filmed)
    count = assume_episodes if assumed else filmed
    if not _is_fraction_of(share, count):
        raise InputError(
            f"{path}: {share} is not a fraction of {count} episodes; give their number with --assume-episodes"
        )
    # Successes come first, so that pooled evaluations count as agreeing repeats: the cautious case.
    rows = [{"episode": index, "scene": index, "success": index < round(share * count)} for index in range(count)]
    return Run(
        "robotwin",
        place.task,
        "default",
        flatten(settings),
        from_rows(rows, path),
        requested=count,
        finished=True,
        folders=(path.parent,),
        per_task=frozenset({"checkpoint.id"}),
        created=path.stat().st_mtime,
        checkpoint_set=(place.checkpoint or "").replace(place.task, "TASK"),
        paired=False,
        assumed=assumed,
    )


def _apart_by_tree(trees: dict[Run, Path], notes: list[str]) -> list[Run]:
    """Nothing in a result says how it was run, so a task that is in two trees makes each tree a setting."""
    runs: list[Run] = []
    for alike in split(trees, lambda run: frozen(run.part(of_rule=False, per_task=False))):
        folders = {trees[run] for run in alike}
        if len(folders) == 1:
            runs += alike
            continue
        common = os.path.commonpath(list(folders))
        names = {folder: folder.relative_to(common).as_posix().removesuffix(f"/{TOP}") for folder in folders}
        if len(set(names.values())) < len(names):
            names = {folder: folder.relative_to(common).as_posix() for folder in folders}
        if any(len({trees[run] for run in same}) > 1 for same in split(alike, lambda run: run.task)):
            runs += [replace(run, settings=run.settings | {"folder": names[trees[run]]}) for run in alike]
        else:
            runs += alike
            notes.append(
                f"The results in {listed(sorted(names.values()))} share no task, and are shown as one evaluation. "
                "If their settings differed, report on each folder by itself."
            )
    return runs


def _filmed(folder: Path) -> int:
    """Return how many episodes have a video, or 0 if a gap shows that only some were kept."""
    numbers = {int(found[1]) for path in folder.iterdir() if (found := VIDEO.fullmatch(path.name))}
    return len(numbers) if numbers == set(range(len(numbers))) else 0


def _is_fraction_of(share: float, episodes: int) -> bool:
    return episodes > 0 and share <= 1 and math.isclose(share, round(share * episodes) / episodes, abs_tol=5e-5)


def _place(path: Path) -> _Place:
    folders, tasks = path.parts[:-1], published.tasks()
    # After the task come the policy, the config and the time, and between them at least one folder of the checkpoint.
    possible = [len(folders) - 5] if len(folders) > 5 and folders[-1] not in tasks else []
    if TIME.match(folders[-1]):
        possible = list(range(len(folders) - 5, 0, -1))
    top = max((index for index in possible if folders[index - 1] == TOP), default=None)
    named = [index for index in possible if folders[index] in tasks and index >= (top or 0)]
    # A checkpoint's folder may be named after a task too, so the folder right under the top goes first.
    index = top if top in named or not named else named[0]
    if index is not None:
        task, policy, config, *checkpoint, last = folders[index:]
        if more_than_a_time := TIME.sub("", last).strip(" _-"):  # as in `<time>_h5`
            checkpoint.append(more_than_a_time)
        return _Place(Path(*folders[:index]), task, policy, config, "/".join(checkpoint))
    for index in range(len(folders) - 1, 0, -1):
        if folders[index] in tasks:  # whatever lies below the task is all that tells policies apart
            return _Place(Path(*folders[:index]), folders[index], "/".join(folders[index + 1 :]) or None)
    return _Place(path.parent.parent, folders[-1])
