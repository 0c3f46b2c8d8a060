"""Sort runs into groups whose members may be compared, and name what keeps the groups apart."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from analysis import labels
from analysis.conditions import OUR_ADDITION, Conditions, by_conditions, in_words, without_conditions
from analysis.runs import Run, Settings, describe, frozen, split, varying

TRAINING_SEED = "policy.seed"


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that differ only in task and rule. Each rule label occurs at most once per task."""

    name: str
    """Unique, and safe as a folder name."""
    runs: tuple[Run, ...]
    differs: str = ""
    """The settings that set it apart from other groups of its setup, besides its conditions."""
    conditions: Conditions = Conditions()  # noqa: RUF009
    base: str = ""
    """The name that it would have with no conditions. Groups that share it differ in nothing else."""
    chosen: tuple[str, ...] = ()
    """The rules that `--rules` named, in its order."""

    @property
    def setup(self) -> str:
        return self.runs[0].setup

    @property
    def caption(self) -> str:
        return caption(self.setup, self.runs[0].settings, self.differs)

    @property
    def is_as_published(self) -> bool:
        """Whether it followed the paper's protocol, so that its results may stand beside the paper's."""
        return self.setup == "paper" and not self.conditions

    @cached_property
    def by_rule(self) -> dict[str, dict[str, Run]]:
        """The runs that stand and have episodes, by rule and then task, both in the order of the tables."""
        rules: dict[str, dict[str, Run]] = {rule: {} for rule in self.chosen}
        for run in sorted(self.runs, key=lambda run: (labels.order(run.rule), run.task)):
            if len(run.episodes) and not run.superseded:
                rules.setdefault(run.rule, {})[run.task] = run
        return {rule: runs for rule, runs in rules.items() if runs}

    def example(self, rule: str) -> Run:
        """Return one of a rule's runs, for what they all share."""
        return next(iter(self.by_rule[rule].values()))

    def rules_where(self, wanted: Callable[[Run], bool]) -> list[str]:
        return [rule for rule, runs in self.by_rule.items() if all(map(wanted, runs.values()))]

    def common_tasks(self, rules: Sequence[str]) -> list[str]:
        """Return the tasks that all of `rules` were run on: the only ones a mean may compare them over."""
        return sorted(set.intersection(*(set(self.by_rule[rule]) for rule in rules))) if rules else []

    def leader(self, follower: Run) -> Run | None:
        """Return the run that a `matched` or `shuffled` run took its horizons from, if it is here."""
        runs = [runs[follower.task] for runs in self.by_rule.values() if follower.task in runs]
        by_folder = (run for run in runs if run.folder.name == follower.follows.get("job"))
        by_label = (run for run in runs if run.label == follower.follows.get("rule", "pace"))
        return next(by_folder, None) or next(by_label, None)


def caption(setup: str, settings: Settings, differs: str = "", *, across_conditions: bool = False) -> str:
    """Say what a run's files say of its setup, policy and conditions."""
    text = f"Setup: {settings.get('recorded_by', setup)}, policy {settings.get('policy.name', 'not recorded')}"
    conditions = in_words(settings)
    text += f" ({differs})" * bool(differs) + f", under {conditions}" * bool(conditions) + "."
    text += f" {OUR_ADDITION}" if conditions or across_conditions else ""
    return text + (" Not a reproduction of the paper's figures." if setup == "starter" else "")


def shared(run: Run) -> Settings:
    """Return the settings on which all the runs of a group agree."""
    return run.part(of_rule=False, per_task=False)


def base_settings(run: Run) -> Settings:
    """Return the shared settings apart from the conditions."""
    return without_conditions(shared(run))


def family(run: Run) -> Hashable:
    """Return what the runs of several trainings of one policy have in common."""
    return run.setup, frozen(shared(run) | {TRAINING_SEED: None})


def separate(runs: Sequence[Run], notes: list[str]) -> list[Group]:
    """Return the groups, the largest of each setup first, and add to `notes` why there are several."""
    groups: list[Group] = []
    # Versions are named across training seeds and conditions, so that a label means one rule in tables over those.
    families = split(runs, lambda run: (run.setup, frozen(base_settings(run) | {TRAINING_SEED: None})))
    named = [run for related in families for run in labels.name_versions(related, notes)]
    setups = split(sorted(named, key=lambda run: run.setup), lambda run: run.setup)
    if len(setups) > 1:
        notes.append(f"Kept apart: the jobs differ in setup ({', '.join(part[0].setup for part in setups)}).")
    for same_setup in setups:
        setup, found = same_setup[0].setup, []
        fields = varying(list(map(base_settings, same_setup)))
        own_fields = set()
        for alike in split(same_setup, lambda run: frozen(base_settings(run))):
            for same_task in split(alike, lambda run: run.task):
                own_fields.update(varying(list(map(_own, same_task))))
            for members, which in _checkpoint_sets(alike, notes):
                found.append((members, ", ".join(filter(None, [describe(shared(alike[0]), fields), which]))))
        found.sort(key=lambda item: (-len(item[0]), labels.order(item[1])))
        if len(found) > 1:
            notes.append(f"Kept apart: jobs of setup {setup} differ in {', '.join(sorted({*fields, *own_fields}))}.")
        stem = re.sub(r"[^a-z0-9]", "_", setup.lower())[:60] or "_"
        taken = len({group.base for group in groups if group.base.partition("-")[0] == stem})
        names = _base_names(stem, taken, [members[0] for members, _ in found], fields)
        for name, (members, differs) in zip(names, found, strict=True):
            groups += _under_each_condition(name, members, differs, notes)
    return groups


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
        taken[name := base + conditions.suffix] += 1
        settled = map(labels.mark_clipped, labels.settle_twins(members, notes))
        ordered = tuple(sorted(settled, key=lambda run: (run.task, labels.order(run.rule))))
        yield Group(name + f"--{taken[name]}" * (taken[name] > 1), ordered, differs, conditions, base)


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
