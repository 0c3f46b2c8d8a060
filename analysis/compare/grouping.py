"""Sort runs into groups whose members may be compared, and name what keeps the groups apart."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from analysis.compare import labels
from analysis.compare.conditions import SECTIONS, by_conditions
from analysis.compare.groups import Group
from analysis.load.runs import Run
from analysis.load.settings import Settings, describe, frozen, split, varying, without
from analysis.wording import joined

TRAINING_SEED = "policy.seed"


def base_settings(run: Run) -> Settings:
    """Return the settings on which all the runs of a group agree, apart from the conditions."""
    return without(run.part(of_rule=False, per_task=False), *SECTIONS)


def family(run: Run) -> tuple[object, ...]:
    """Return what the runs of several trainings of one policy have in common, under any conditions."""
    return run.setup, frozen(base_settings(run) | {TRAINING_SEED: None})


def folder_stem(run: Run) -> str:
    stem = re.sub(r"[^a-z0-9]", "_", run.setup.lower())[:60] or "_"
    return f"{stem}-validation" if run.is_validation else stem


def separate(runs: Sequence[Run], notes: list[str]) -> list[Group]:
    """Return the groups, the largest of each setup first, and add to `notes` why there are several."""
    # Versions are named across training seeds and conditions, so that a label means one rule in tables over those.
    named = [run for related in split(runs, family) for run in labels.name_versions(related, notes)]
    named.sort(key=lambda run: (run.setup, run.is_validation))
    setups = split(named, lambda run: (run.setup, run.is_validation))
    if len(setup_names := dict.fromkeys(run.setup for run in named)) > 1:
        notes.append(f"Kept apart: the jobs differ in setup ({', '.join(setup_names)}).")
    if len({run.is_validation for run in named}) > 1:
        notes.append("Kept apart: the jobs on validation scenes, in folders of that name.")
    groups: list[Group] = []
    taken: Counter[str] = Counter()
    for same_setup in setups:
        fields = varying(list(map(base_settings, same_setup)))
        parts = _parts_of_setup(same_setup, fields, notes)
        stem = folder_stem(same_setup[0])
        names = _base_names(stem, taken[stem], [members[0] for members, _ in parts], fields)
        taken[stem] += len(names)
        for name, (members, differs) in zip(names, parts, strict=True):
            groups += _under_each_condition(name, members, differs, notes)
    return groups


def _parts_of_setup(runs: list[Run], fields: list[str], notes: list[str]) -> list[tuple[list[Run], str]]:
    """Part the runs by all but their rules and conditions. Return each part with what sets it apart, largest first."""
    parts, reasons = [], set(fields)
    for alike in split(runs, lambda run: frozen(base_settings(run))):
        for same_task in split(alike, lambda run: run.task):
            reasons.update(varying(list(map(_own, same_task))))
        for members, which in _checkpoint_sets(alike, notes):
            parts.append((members, joined(describe(alike[0].settings, fields), which, by=", ")))
    if len(parts) > 1:
        notes.append(f"Kept apart: jobs of setup {runs[0].setup} differ in {', '.join(sorted(reasons))}.")
    return sorted(parts, key=lambda part: (-len(part[0]), labels.order(part[1])))


def _base_names(stem: str, taken: int, examples: list[Run], fields: list[str]) -> list[str]:
    """Number a setup's groups, unless there is one, or the others are only further training seeds of the first."""
    seeds = [run.settings.get(TRAINING_SEED) for run in examples]
    by_seed = fields == [TRAINING_SEED] and len({seed for seed in seeds if type(seed) is int}) == len(seeds)
    if taken or stem == "published" or not (by_seed or len(examples) == 1):
        return [f"{stem}-{taken + number}" for number in range(1, len(examples) + 1)]
    return [stem, *(f"{stem}-seed{seed}" for seed in seeds[1:])]


def _under_each_condition(base: str, runs: list[Run], differs: str, notes: list[str]) -> Iterator[Group]:
    taken: Counter[str] = Counter()
    for conditions, members in by_conditions(runs):
        name = base + conditions.suffix
        taken[name] += 1
        if taken[name] > 1:
            name += f"--{taken[name]}"
        resolved = map(labels.mark_clipped, labels.resolve_duplicate_labels(members, notes))
        ordered = tuple(sorted(resolved, key=lambda run: (run.task, labels.order(run.rule))))
        yield Group(name, ordered, differs, conditions, base)


def _own(run: Run) -> Settings:
    """Return what belongs to the task alone, apart from the rule: its checkpoint, scenes and code."""
    return run.part(of_rule=False, per_task=True)


def _checkpoint_sets(runs: list[Run], notes: list[str]) -> Iterator[tuple[list[Run], str]]:
    """Part the runs so that a task has one checkpoint in each part. Yield each part with its description."""
    variants = split(sorted(runs, key=lambda run: run.created), lambda run: (run.task, frozen(_own(run))))
    by_task = split(variants, lambda variant: variant[0].task)
    # A set's name separates only if some task has two checkpoints: each task's may come from a folder of its own.
    rivals = {variant[0].checkpoint_set for same_task in by_task if len(same_task) > 1 for variant in same_task}
    for same_set in split(variants, lambda found: found[0].checkpoint_set if found[0].checkpoint_set in rivals else ""):
        names = sorted({variant[0].checkpoint_set for variant in same_set} - {""})
        generations = _generations(split(same_set, lambda variant: variant[0].task))
        if len(generations) > 1 and len(by_task) > 1:
            notes.append(
                "Some tasks have several checkpoints, scene lists or versions, and their records do not say which "
                "belong together. They are matched across tasks by the order in which their jobs began."
            )
        for number, generation in enumerate(generations, start=1):
            which = [f"checkpoints {' and '.join(names)}"] if names and rivals else []
            which += [f"set {number} of {len(generations)}, oldest first"] if len(generations) > 1 else []
            yield [run for variant in generation for run in variant], ", ".join(which)


def _generations(by_task: list[list[list[Run]]]) -> list[list[list[Run]]]:
    """Line up each task's variants, given oldest first. A task with fewer joins those nearest to it in time."""
    most = max(map(len, by_task))
    generations = [list(column) for column in zip(*(task for task in by_task if len(task) == most), strict=True)]
    times = [[variant[0].created for variant in generation] for generation in generations]
    for task in (task for task in by_task if len(task) < most):
        first = 0
        for left, variant in zip(range(len(task), 0, -1), task, strict=True):
            gaps = [min(abs(variant[0].created - time) for time in begun) for begun in times]
            nearest = min(range(first, most - left + 1), key=gaps.__getitem__)
            generations[nearest].append(variant)
            first = nearest + 1
    return generations
