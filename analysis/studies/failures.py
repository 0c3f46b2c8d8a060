"""How does each rule fail, and in which scenes did the reference rule lose to another?"""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import records
from analysis.compare.groups import Group, shared_tasks
from analysis.load.runs import Run
from analysis.render import plots
from analysis.render.canvas import BLUE, GREEN, GREY, VERMILION, canvas
from analysis.render.table import Drawing, Table
from analysis.stats import summary
from analysis.stats.pairing import pairs_of
from analysis.studies import Evidence
from analysis.studies._means import Means
from analysis.wording import over
from records.format import FAILURES

PLACE = 5
UNLABELLED = "unlabelled"
COLOURS = ("#56B4E9", BLUE, "#E69F00", VERMILION, "#CC79A7", GREEN, "#000000", GREY, "#CCCCCC")
LABELS = dict(zip((*FAILURES, UNLABELLED), COLOURS, strict=True))
SHARES = (
    "The percentage of all episodes that failed in each way. The labels are worked out from the simulator's true "
    "state, and docs/analysis.md says what each means."
)
SHOWN_SCENES = 60


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    yield from _how_rules_fail(group, evidence)
    folder_of = cache(_folders)
    others = [runs for rule, runs in group.by_rule.items() if rule != group.reference]
    pairs = [pair for runs in others for pair in pairs_of(group.by_rule[group.reference], runs)]
    lost = [row for pair in pairs for row in _lost(*pair, folder_of)]
    if lost:
        title = f"Scenes in which {group.reference} failed and another rule succeeded"
        note = "Run a command from the folder in which this report was made."
        data = pd.DataFrame(lost).sort_values(["task", "episode"], kind="stable", ignore_index=True)
        yield Table("lost_scenes", title, note, data, hidden=["rule"], most_rows=SHOWN_SCENES)


def _how_rules_fail(group: Group, evidence: Evidence) -> Iterator[Table]:
    shares = {run: _shares(run) for runs in group.by_rule.values() for run in runs.values()}
    labels = [label for label in LABELS if any(own[label] for own in shares.values())]
    if labels in ([], [UNLABELLED]):
        return

    def row(runs: Sequence[Run]) -> dict[str, Any]:
        means = {label: float(np.mean([shares[run][label] for run in runs])) for label in labels}
        counts = {"episodes": sum(len(run.episodes) for run in runs), "failed": sum(means.values())}
        return counts | means | summary.caveats(runs)

    means = Means(group, list(group.by_rule), shared_tasks(group.by_rule))
    by_rule = {rule: means.runs(rule) for rule in means.together + means.apart}
    data = pd.DataFrame([{"rule": rule, "tasks": len(runs), **row(runs)} for rule, runs in by_rule.items()])
    drawn = data[data["rule"].isin(means.together)]
    drawing = Drawing("failures", f"How each rule fails, {over(means.tasks)}", partial(_draw, drawn, labels))
    drawings = [drawing] if len(drawn) and evidence.draws_everything(group) else []
    yield Table("failures", "How each rule fails", f"{SHARES} {means.scope()}", data, drawings=drawings)
    by_task = pd.DataFrame([{"task": run.task, "rule": run.label, **row([run])} for run in shares])
    by_task = by_task.sort_values("task", kind="stable", ignore_index=True)
    yield Table("failures_by_task", "How each rule fails, by task", SHARES, by_task)


def _shares(run: Run) -> dict[str, float]:
    counts = Counter(run.labels("failure")[run.column("success") == 0].tolist())
    return {label: 100 * counts[None if label == UNLABELLED else label] / len(run.episodes) for label in LABELS}


def _lost(run: Run, other: Run, folder_of: Callable[[Run], dict[int, str]]) -> Iterator[dict[str, Any]]:
    won = set(_scenes(other, other.column("success") == 1))
    is_failure = run.column("success") == 0
    failed = zip(
        _scenes(run, is_failure), run.column("episode")[is_failure], run.labels("failure")[is_failure], strict=True
    )
    for scene, number, failure in failed:
        if scene in won:
            folders = [folder_of(one).get(int(number), "") for one in (run, other)]
            command = f"python -m runners.show {' '.join(folders)} {int(number)}" if all(folders) else None
            names = {"task": run.task, "episode": int(number), "scene": int(scene[0]), "rule": run.label}
            yield names | {"failure": failure, "lost_to": other.label, "command": command}


def _scenes(run: Run, chosen: np.ndarray) -> Iterator[tuple[float, float]]:
    return zip(run.column("scene")[chosen].tolist(), run.column("repeat")[chosen].tolist(), strict=True)


def _folders(run: Run) -> dict[int, str]:
    """Return for each episode a copy of the job that holds it, as a word for the shell."""
    found: dict[int, str] = {}
    for folder in run.folders if run.has_records else ():
        path = os.path.relpath(folder)
        held = [one.episode for one in records.read_episodes(folder)] if run.folders[1:] else run.episodes["episode"]
        found = dict.fromkeys(held, shlex.quote(f"./{path}" if path.startswith("-") else path)) | found
    return found


def _draw(data: pd.DataFrame, labels: list[str]) -> Figure:
    figure = canvas(7.5, 1.1 + 0.26 * len(data))
    axes, handles = figure.add_subplot(), {}
    rows, left = np.arange(len(data)), np.zeros(len(data))
    for label in labels:
        bars = axes.barh(rows, data[label], 0.7, left=left, color=LABELS[label], edgecolor="white", linewidth=0.5)
        handles[label.replace("_", " ")], left = bars, left + data[label].to_numpy()
    plots.name_rows(axes, plots.marked_names(data["rule"], data))
    axes.set(xlabel="Episodes (%)", xlim=(0, None))
    plots.legend(figure, handles)
    return figure
