"""Sort runs into groups whose members may be compared, and name what keeps the groups apart."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from analysis.runs import Run
from records import digest

PER_RULE, PER_TASK = ("rule", "filter"), ("checkpoint", "scenes")
# One label must mean the same on every task in these. Thresholds and matched horizons are a task's own.
RULE_DEFINITION = re.compile(
    r"filter\b.*|rule\.(name|percentile|min_distance|smoothing|space|max_horizon|idle_ratio|selector\..*)"
)
Fields = frozenset[tuple[str, Any]]


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that differ only in task and rule. Each rule label occurs at most once a task."""

    name: str
    """Unique, and safe as a folder name."""
    runs: tuple[Run, ...]
    differs: str = ""
    """The settings that set it apart from other groups of its setup."""

    @property
    def setup(self) -> str:
        return self.runs[0].setup

    @property
    def caption(self) -> str:
        policy = self.runs[0].settings.get("policy.name", "not recorded")
        text = f"Setup: {self.setup}, policy {policy}" + (f" ({self.differs})." if self.differs else ".")
        return text + (" Not a reproduction of the paper's figures." if self.setup == "starter" else "")

    @cached_property
    def by_rule(self) -> dict[str, dict[str, Run]]:
        """The runs that have episodes, by rule and then task, both in the order of the tables."""
        rules: dict[str, dict[str, Run]] = {}
        for run in sorted(self.runs, key=lambda run: (_rule_order(run.rule), run.task)):
            if len(run.episodes):
                rules.setdefault(run.rule, {})[run.task] = run
        return rules

    def rules_where(self, wanted: Callable[[Run], bool]) -> list[str]:
        return [rule for rule, runs in self.by_rule.items() if all(map(wanted, runs.values()))]

    def common_tasks(self, rules: Sequence[str]) -> list[str]:
        """Return the tasks that all of `rules` were run on: the only ones a mean may compare them over."""
        return sorted(set.intersection(*(set(self.by_rule[rule]) for rule in rules))) if rules else []


def separate(runs: Sequence[Run], notes: list[str]) -> list[Group]:
    """Return the groups, the largest of each setup first, and add to `notes` why there are several."""
    groups: list[Group] = []
    setups = _split(sorted(runs, key=lambda run: run.setup), lambda run: run.setup)
    if len(setups) > 1:
        notes.append(f"Not pooled: the jobs differ in setup ({', '.join(part[0].setup for part in setups)}).")
    for same_setup in setups:
        varying = _varying(same_setup, lambda name: _section(name) not in PER_RULE + PER_TASK)
        found = []
        for alike in _split(same_setup, _fields_of(varying)):
            for members, within_task in _split_checkpoints(alike):
                found.append((members, varying + within_task))
        found.sort(key=lambda item: (-len(item[0]), _describe(item[0][0], item[1])))
        if len(found) > 1:
            fields = ", ".join(sorted({name for _, names in found for name in names}))
            notes.append(f"Not pooled: jobs of setup {same_setup[0].setup} differ in {fields}.")
        stem = re.sub(r"[^a-z0-9]", "_", same_setup[0].setup.lower())[:60] or "_"
        for members, names in found:
            taken = sum(group.name.partition("-")[0] == stem for group in groups)
            name = stem if len(found) == 1 and not taken and stem != "published" else f"{stem}-{taken + 1}"
            labelled = sorted(_label(members, notes), key=lambda run: (run.task, _rule_order(run.rule)))
            groups.append(Group(name, tuple(labelled), _describe(members[0], names)))
    return groups


def _split_checkpoints(runs: list[Run]) -> list[tuple[list[Run], list[str]]]:
    """Part the runs of a task that differ in checkpoint or scenes; return each part and its telling fields.

    Checkpoints differ from task to task anyway, so nothing says which of a task's two belongs with the other
    tasks. The one with the most jobs stays with them, and on a tie neither does.
    """

    def per_task(name: str) -> bool:
        return _section(name) in PER_TASK

    def variant(run: Run) -> Fields:
        return frozenset(item for item in run.settings.items() if per_task(item[0]))

    apart: set[Fields] = set()
    names: set[str] = set()
    for same_task in _split(runs, lambda run: run.task):
        (first, most), *others = Counter(map(variant, same_task)).most_common()
        apart.update(other for other, _ in others)
        if others and others[0][1] == most:
            apart.add(first)
        names.update(_varying(same_task, per_task))
    parts = _split(runs, lambda run: variant(run) if variant(run) in apart else None)
    return [(part, sorted(names) if len(set(map(variant, part))) == 1 else []) for part in parts]


def _label(runs: list[Run], notes: list[str]) -> list[Run]:
    """Add the telling settings to a label that stands for several rules."""
    labelled = []
    for namesakes in _split(sorted(runs, key=lambda run: run.rule), lambda run: run.rule):
        everywhere = _varying(namesakes, RULE_DEFINITION.fullmatch)
        told = set()
        for twins in _split(namesakes, lambda run, names=everywhere: (run.task, _fields_of(names)(run))):
            names = _varying(twins, lambda name: _section(name) in PER_RULE)
            # A threshold follows from the other settings, and would make the label differ on every task.
            causes = [name for name in names if name != "rule.threshold"]
            names = everywhere + (causes if len(_split(twins, _fields_of(causes))) == len(twins) else names)
            told.update(names)
            for run in twins:
                suffix = _describe(run, names).replace("rule.", "")
                labelled.append(replace(run, rule=f"{run.rule} ({suffix})") if suffix else run)
        if told:
            notes.append(f"Not pooled: jobs labelled {namesakes[0].rule} differ in {', '.join(sorted(told))}.")
    return labelled


def _split(runs: Iterable[Run], key: Callable[..., Hashable]) -> list[list[Run]]:
    parts = defaultdict(list)
    for run in runs:
        parts[key(run)].append(run)
    return list(parts.values())


def _varying(runs: Sequence[Run], wanted: Callable[[str], object]) -> list[str]:
    names = sorted(filter(wanted, {name for run in runs for name in run.settings}))
    return [name for name in names if len({run.settings.get(name) for run in runs}) > 1]


def _fields_of(names: Sequence[str]) -> Callable[[Run], Hashable]:
    return lambda run: tuple(map(run.settings.get, names))


def _describe(run: Run, names: Sequence[str]) -> str:
    values = (str(run.settings.get(name, "none")) for name in names)
    short = (value if len(value) <= 64 else f"#{digest(value)}" for value in values)
    return ", ".join(f"{name}={value}" for name, value in zip(names, short, strict=True))


def _section(name: str) -> str:
    return name.partition(".")[0]


def _rule_order(label: str) -> tuple[int, str]:
    """Fixed horizons by length, then PACE, then the rest."""
    rank = 0 if re.fullmatch(r"fixed_h\d+", label) else 1 if label == "pace" else 2
    return rank, re.sub(r"\d+", lambda number: number[0].zfill(9), label) + " " + label
