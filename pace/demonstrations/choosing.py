"""Choose one task's demonstrations among the data sets under a path, or ask which are meant.

A path may name a task, and so may the files, in labels of their episodes. Nothing is pooled unless that was asked for.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pace.demonstrations.data_sets import DataSet, files_of, find_data_sets, read_episodes, without_links
from pace.demonstrations.layouts import robotwin_tasks
from pace.demonstrations.request import ALL_TASKS, Request
from pace.demonstrations.table import plain

MAX_CHOICES = 20
SEVERAL = "several tasks, which need a threshold each"
Label = tuple[str, ...]
"""A task's name in a file, and then whatever else the file calls it."""


@dataclass(frozen=True)
class Choice:
    files: list[Path]
    label: str | None = None
    """Only the episodes that have it are meant. It is `plain`."""
    is_robotwins: bool = False
    """Whether the paths are certain that these are of one of RoboTwin's tasks."""
    task: str | None = None
    """Which of RoboTwin's tasks they are of, where the paths or the label leave no doubt."""


def choose(path: Path, request: Request) -> Choice:
    return _Chooser(path, request).choose()


class _Chooser:
    def __init__(self, path: Path, request: Request) -> None:
        self._path, self._request, self._spell = path, request, request.spell
        self._pools = request.task is not None and plain(request.task) == ALL_TASKS
        self._asked = None if self._pools else request.task
        self._name = self._asked or request.purpose
        self._wanted = None if self._name is None else plain(self._name)
        self._labels_of = cache(self._read_labels)

    def choose(self) -> Choice:
        if self._asked is not None and self._request.needs_name:
            raise ValueError(
                f"several tasks need a calibration each, and {self._spell('task', self._asked)} gives them the same; "
                "leave it out, or run one task at a time"
            )
        data_sets = find_data_sets(self._path)
        if self._wanted is not None:
            data_sets = self._of_wanted_task(data_sets)
        elif self._pools:
            return Choice(files_of(data_sets), is_robotwins=_are_certain(data_sets))
        elif len(data_sets) > 1 and len(named := _path_tasks(data_sets)) > 1:
            raise ValueError(f"{self._path} holds {SEVERAL}; {self._ask_task(named)}")
        data_sets = without_links(self._of_setting(data_sets))
        if len(data_sets) > 1 and not self._request.all_folders:
            raise ValueError(
                f"{self._path} holds several data sets; {self._ask_folder(data_sets)}. "
                f"If they are parts of one, pass {self._spell('all_folders', 'true')}"
            )
        label, is_certain, in_paths = self._label_to_read(data_sets), _are_certain(data_sets), _path_tasks(data_sets)
        task = in_paths[0][0] if is_certain and len(in_paths) == 1 else None
        if label and _is_robotwins(label):
            task = label.replace(" ", "_")
        return Choice(files_of(data_sets), label, is_certain, task)

    def _of_wanted_task(self, data_sets: list[DataSet]) -> list[DataSet]:
        """Go by the paths, and then by the labels. Data that names no task can be meant only by a sweep of one."""
        by_path = [found for found in data_sets if self._has_wanted([found.origin.tasks])]
        if by_path:
            return by_path
        possible = [found for found in data_sets if not (found.origin.is_certain and _is_robotwins(self._wanted))]
        by_label = [found for found in possible if self._has_wanted(self._labels([found]))]
        if by_label:
            return by_label
        labels, in_paths = self._labels(possible), _path_tasks(data_sets)
        if self._asked is not None:
            raise ValueError(f"{self._path} has no task {self._asked!r}; {self._ask_task([*in_paths, *labels])}")
        others = [*in_paths, *(label for label in labels if _is_robotwins(label[0]))]
        if others:
            raise self._only_of(others)
        if self._request.needs_name:
            raise ValueError(
                f"several tasks need a calibration each, and nothing in {self._path} is named {self._name}; "
                "give each task a folder of its name, or run one task at a time"
            )
        return data_sets

    def _of_setting(self, data_sets: list[DataSet]) -> list[DataSet]:
        setting = self._request.setting
        fitting = [found for found in data_sets if setting is None or found.origin.setting in (None, setting)]
        if not fitting:
            raise ValueError(
                f"{self._path} has no folder of {self._name} under {setting}; {self._ask_folder(data_sets)}"
            )
        return fitting

    def _label_to_read(self, data_sets: list[DataSet]) -> str | None:
        """Under a path that is certain of its task, labels are wordings of it, unless they are other tasks' names."""
        labels, in_paths = self._labels(data_sets), _path_tasks(data_sets)
        own = {plain(task) for (task,) in in_paths}
        foreign = [label for label in labels if _is_robotwins(label[0]) and plain(label[0]) not in own]
        are_wordings = _are_certain(data_sets) and not foreign
        if are_wordings and self._wanted in (None, *own):
            return None
        if self._has_wanted(labels):
            return self._wanted
        if self._wanted is not None and foreign:
            raise self._only_of(foreign)
        if self._pools:
            return None
        if len(labels) > 1:
            advice = (
                "run one task at a time to choose among them" if self._request.needs_name else self._ask_task(labels)
            )
            raise ValueError(
                f"{self._path} holds {SEVERAL}; {advice}. "
                f"If they are wordings of one task, pass {self._spell('task', ALL_TASKS)}"
            )
        if len(in_paths) > 1 and not labels:
            raise ValueError(
                f"{self._path} is named after {' and '.join(task for (task,) in in_paths)}, and its files do not "
                f"tell them apart. If it holds only one task, pass {self._spell('task', ALL_TASKS)}"
            )
        return None

    def _has_wanted(self, labels: list[Label]) -> bool:
        return any(plain(name) == self._wanted for label in labels for name in label)

    def _labels(self, data_sets: list[DataSet]) -> list[Label]:
        return _distinct(label for found in data_sets for label in self._labels_of(found))

    def _read_labels(self, found: DataSet) -> list[Label]:
        episodes = read_episodes(files_of([found]), self._request, by_task=True)
        return _distinct(episode.task for _, episode in episodes if episode.task)

    def _only_of(self, others: list[Label]) -> ValueError:
        names = _listed([label[0] for label in _distinct(others)])
        return ValueError(f"{self._path} has no demonstrations of {self._name}, only of {names}")

    def _ask_task(self, labels: list[Label]) -> str:
        if not labels:
            return f"its files name no task, so leave out {self._spell('task')}"
        choices = [" or ".join(map(repr, dict.fromkeys(label))) for label in _distinct(labels)]
        return f"choose with {self._spell('task')} from {_listed(choices)}"

    def _ask_folder(self, data_sets: list[DataSet]) -> str:
        """Offer only a folder that holds no other of them, since that one would get the same question."""
        folders = [found.origin.folder for found in data_sets]
        outer = {parent for folder in folders for parent in folder.parents}
        alone = [folder for folder in folders if folder not in outer and folders.count(folder) == 1]
        crowded = [folder for folder in folders if folder not in alone]
        advice = []
        if alone:
            choices = [self._spell("path", self._as_typed(folder)) for folder in alone]
            advice.append(f"name one of {_listed(choices)}")
        if crowded:
            advice.append(f"move the files that you mean from {crowded[0]} to a folder of their own, and name that")
        return ", or ".join(advice)

    def _as_typed(self, folder: Path) -> str:
        """Keep a relative path relative, as a job's record then keeps it."""
        given = self._path.absolute()
        return str(self._path / folder.relative_to(given) if folder.is_relative_to(given) else folder)


def _path_tasks(data_sets: list[DataSet]) -> list[Label]:
    return [(task,) for task in sorted({task for found in data_sets for task in found.origin.tasks})]


def _are_certain(data_sets: list[DataSet]) -> bool:
    return all(found.origin.is_certain for found in data_sets)


def _is_robotwins(name: str | None) -> bool:
    return name is not None and plain(name).replace(" ", "_") in robotwin_tasks()


def _distinct(labels: Iterable[Label]) -> list[Label]:
    return list({plain(label[0]): label for label in labels}.values())


def _listed(choices: Sequence[str]) -> str:
    more = f" and {len(choices) - MAX_CHOICES} more" if len(choices) > MAX_CHOICES else ""
    return ", ".join(choices[:MAX_CHOICES]) + more
