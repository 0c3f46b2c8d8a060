"""Which rules a report shows, under which names, and which of them the others are compared with."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from analysis.compare.groups import Group
from analysis.errors import InputError
from analysis.wording import listed


@dataclass(frozen=True, eq=False)
class Selection:
    groups: list[Group]
    """With only the chosen rules, under their new names. Each has some episodes."""
    trials: pd.DataFrame | None
    trial_reference: str


def select(
    groups: Sequence[Group], trials: pd.DataFrame | None, rules: Sequence[str], reference: str | None, notes: list[str]
) -> Selection:
    """Apply `--rules` and `--reference`, and add to `notes` what that leaves out."""
    labels = [group.example(rule).rule for group in groups for rule in group.by_rule]
    if trials is not None:
        labels += sorted(set(trials["rule"]) - set(map(str.lower, labels)))
    names = _parse_rules(rules, labels)
    if reference is not None:
        reference = _find_label(reference, [*names.values(), *labels])
        if names and reference not in (*names, *names.values()):
            raise InputError(f"the reference {reference!r} is not among --rules; add it there")
        if reference not in names.values():
            reference = names.get(reference, reference)
    if names:
        groups = [_renamed(group, names) for group in groups]
        trials = None if trials is None else _renamed_trials(trials, names)
        left_out = [label for label in labels if label not in names]
        if left_out:
            notes.append(f"Left out by --rules: {listed(left_out)}. The table of every job still has their jobs.")
    typed = {} if trials is None else {rule.lower(): rule for rule in trials["rule"]}
    trial_reference = typed.get((reference or "").lower()) or typed.get(names.get("pace", "pace").lower(), "pace")
    shown = [replace(group, asked_reference=reference) for group in groups if group.by_rule]
    return Selection(shown, trials, trial_reference)


def _find_label(typed: str, labels: Sequence[str]) -> str:
    """Return the label that `typed` names. Letter case counts only where two labels differ in nothing else."""
    alike = [label for label in labels if label.lower() == typed.lower()]
    if not alike:
        raise InputError(f"no rule is labelled {typed!r}; choose from {', '.join(map(repr, dict.fromkeys(labels)))}")
    return typed if typed in alike else alike[0]


def _parse_rules(entries: Iterable[str], labels: Sequence[str]) -> dict[str, str]:
    """Return the name to show for each chosen label, given `LABEL` or `LABEL=NAME`. A label may hold `=` itself."""
    names: dict[str, str] = {}
    for entry in entries:
        ends = [len(label) for label in labels if f"{entry}=".lower().startswith(f"{label}=".lower())]
        end = max(ends, default=len(entry.partition("=")[0]))
        label = _find_label(entry[:end], labels)
        name = entry[end + 1 :].strip() or label
        if label in names or name in names.values():
            raise InputError(f"--rules names {label if label in names else name!r} twice")
        names[label] = name
    return names


def _renamed(group: Group, names: dict[str, str]) -> Group:
    runs = [replace(run, rule=names[run.rule], renamed_from=run.rule) for run in group.runs if run.rule in names]
    chosen = dict.fromkeys(run.label for name in names.values() for run in runs if run.rule == name)
    return replace(group, runs=tuple(runs), chosen=tuple(chosen))


def _renamed_trials(trials: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """A trial sheet's labels are in lower case."""
    shown = trials["rule"].map({label.lower(): name for label, name in names.items()})
    present = [name for name in names.values() if name in set(shown)]
    return trials.assign(rule=pd.Categorical(shown, present, ordered=True)).dropna(subset="rule")
