"""Does a result survive another training run? It pools the groups that differ only in the policy's seed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from analysis.compare.captions import caption
from analysis.compare.grouping import TRAINING_SEED, base_settings, family, folder_stem
from analysis.compare.groups import Group, covers, shared_tasks
from analysis.load.runs import Run
from analysis.load.settings import describe, split, varying
from analysis.render import plots
from analysis.render.section import Section
from analysis.render.table import Drawing, Table
from analysis.stats import intervals, summary
from analysis.stats.intervals import Scenes
from analysis.stats.pairing import Pairing, generator, stopping_note
from analysis.studies import Evidence, section_of, standing
from analysis.wording import MEAN, counted, joined, listed, over
from records.rates import Estimate

PLACE = 30
Runs = list[list[Run]]
"""One rule's runs: a list for each task, with a run for each seed."""


def of_report(evidence: Evidence) -> Iterator[Section]:
    families = _families(evidence.groups)
    for groups in families:
        first, suffix = groups[0], groups[0].conditions.suffix
        tables = list(_tables(groups))
        if not tables:
            continue
        namesakes = [
            other for other in families if (other[0].setup, other[0].conditions.suffix) == (first.setup, suffix)
        ]
        folder = f"{folder_stem(first.runs[0])}{suffix}-seeds"
        if len(namesakes) > 1:
            folder += f"-{namesakes.index(groups) + 1}"
        examples = [group.runs[0] for group in evidence.groups if group.setup == first.setup]
        fields = varying([base_settings(run) for run in examples if run.is_validation == first.runs[0].is_validation])
        differs = describe(first.runs[0].settings, (field for field in fields if field != TRAINING_SEED))
        text = caption(first.setup, first.runs[0].settings, differs)
        yield section_of(groups, "Other training seeds", folder, text, tables)


def _seed(group: Group) -> Any:
    return group.runs[0].settings.get(TRAINING_SEED)


def _families(groups: Sequence[Group]) -> list[list[Group]]:
    """Return each list of groups that differ only in training seed. Of several with one seed, the largest counts."""
    seeded = [group for group in groups if _seed(group) is not None]
    families = split(seeded, lambda group: (family(group.runs[0]), group.conditions))
    found = [[same_seed[0] for same_seed in split(related, _seed)] for related in families]
    return [sorted(related, key=lambda group: str(_seed(group)).zfill(20)) for related in found if len(related) > 1]


def _tables(groups: Sequence[Group]) -> Iterator[Table]:
    reference = groups[-1].reference
    ran = {rule: [set(group.by_rule.get(rule, ())) for group in groups] for rule in groups[0].main_rules}
    everywhere = {rule: set.intersection(*each) for rule, each in ran.items()}
    tasks = shared_tasks(everywhere)
    rules = [rule for rule in everywhere if covers(everywhere[rule], tasks)]
    if not rules:
        return
    runs = {rule: [[group.by_rule[rule][task] for group in groups] for task in tasks] for rule in rules}
    rows = [{"task": seeds[0].task, "rule": rule, **_rate([seeds])} for rule in rules for seeds in runs[rule]]
    means = [{"task": MEAN, "rule": rule, **_rate(runs[rule])} for rule in rules]
    scope = (
        f"Pooled over training seeds {listed(str(_seed(group)) for group in groups)}, for the rules that each ran on "
        f"{counted(len(tasks), 'task')}. The 95% intervals cover the spread between seeds as well as between scenes."
    )
    data, title = pd.DataFrame(rows + means), "Success by task, over training seeds"
    among = f"of {listed(rules)}, " if len(rules) > 1 else ""
    yield Table(
        "seeds",
        title,
        f"Success in percent. {scope}",
        data,
        wide=True,
        contests=list(data["task"]),
        findings=standing(pd.DataFrame(means), f"{among}{over(tasks)} and {len(groups)} seeds"),
        drawings=[Drawing("seeds", title, partial(plots.success_by_task, data, reference))],
    )
    others = [rule for rule in rules if rule != reference and reference in rules]
    found = {rule: one for rule in others if (one := _difference(runs[reference], runs[rule]))}
    if found:
        data = pd.DataFrame([{"rule": reference, "against": rule, **row} for rule, (row, _) in found.items()])
        title = f"Success over training seeds: {reference} minus each other rule"
        stopping = dict.fromkeys(note for _, note in found.values())
        note = joined("Percentage points, paired by scene and seed.", scope, *stopping)
        drawing = Drawing("seeds_differences", title, partial(plots.leads, data))
        yield Table(drawing.name, title, note, data, hidden=["rule"], drawings=[drawing])


def _rate(tasks: Runs) -> dict[str, Any]:
    frames = [pd.concat([run.episodes for run in seeds]) for seeds in tasks]
    pooled = intervals.rate([Scenes.of(frame["success"], frame["scene"]) for frame in frames])
    values = np.mean([[run.success for run in seeds] for seeds in tasks], axis=0)
    rate = summary.percent(intervals.across_trainings(pooled, values))
    return {"seeds": len(values), "episodes": sum(map(len, frames)), **rate, **_caveats(tasks)}


def _difference(ours: Runs, theirs: Runs) -> tuple[dict[str, Any], str] | None:
    """Return a row, and what the caption must say of early stops."""
    by_task = [list(zip(*seeds, strict=True)) for seeds in zip(ours, theirs, strict=True)]
    pairing = Pairing(pair for pairs in by_task for pair in pairs)
    if len(pairing.changes) < len(ours) * len(ours[0]):
        return None
    by_seed = [found for pairs in zip(*by_task, strict=True) if (found := pairing.difference(pairs))]
    pooled: Estimate
    if any(found.stopped or len(found.pairs) < len(ours) for found in by_seed):
        # The seeds meet the same scenes, and the mean of their intervals holds however far they agree.
        pooled = Estimate(*(fmean(getattr(found, name) for found in by_seed) for name in ("value", "low", "high")))
    else:
        changes = [Scenes.joined([pairing.changes[pair, "success"] for pair in pairs]) for pairs in by_task]
        pooled = intervals.paired_difference(changes, generator(MEAN, "seeds"), binary=True)
    estimate = intervals.across_trainings(pooled, [found.value for found in by_seed], limits=(-1, 1))
    row = {"tasks": min(len(found.pairs) for found in by_seed), "seeds": len(by_seed)}
    note = stopping_note((theirs[0][0].label, found, len(ours)) for found in by_seed)
    return row | summary.percent(estimate, "difference") | _caveats(ours + theirs), note


def _caveats(tasks: Runs) -> dict[str, Any]:
    found = summary.caveats([run for seeds in tasks for run in seeds])
    return {name: found[name] for name in ("invalid", "finished")}
