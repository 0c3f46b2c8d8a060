"""Which rules a report shows, under which names, and which of them the others are compared with."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from analysis.groups import Group
from analysis.runs import InputError

PAPER_RULES = ("fixed_h5", "fixed_h25", "fixed_h50", "pace")
MAX_MAIN_RULES = 8  # what fits across a page


def find_label(typed: str, labels: Sequence[str]) -> str:
    """Return the label that `typed` names. Letter case counts only where two labels differ in nothing else."""
    alike = [label for label in labels if label.lower() == typed.lower()]
    if not alike:
        raise InputError(f"no rule is labelled {typed!r}; choose from {', '.join(map(repr, dict.fromkeys(labels)))}")
    return typed if typed in alike else alike[0]


def parse_rules(entries: Iterable[str], labels: Sequence[str]) -> dict[str, str]:
    """Return the name to show for each chosen label, given `LABEL` or `LABEL=NAME`. A label may hold `=` itself."""
    names: dict[str, str] = {}
    for entry in entries:
        ends = [len(label) for label in labels if f"{entry}=".lower().startswith(f"{label}=".lower())]
        end = max(ends, default=len(entry.partition("=")[0]))
        label = find_label(entry[:end], labels)
        name = entry[end + 1 :].strip() or label
        if label in names or name in names.values():
            raise InputError(f"--rules names {label if label in names else name!r} twice")
        names[label] = name
    return names


def select(group: Group, names: dict[str, str]) -> Group:
    """Return the group with only the rules in `names`, in that order and under their new names."""
    kept = [run for run in group.runs if run.unclipped in names]
    runs = [replace(run, rule=names[run.unclipped] + run.clip_mark, renamed_from=run.rule) for run in kept]
    chosen = dict.fromkeys(run.rule for name in names.values() for run in runs if run.unclipped == name)
    return replace(group, runs=tuple(runs), chosen=tuple(chosen))


def select_trials(trials: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Do as `select` does for a trial sheet, whose labels are in lower case."""
    shown = trials["rule"].map({label.lower(): name for label, name in names.items()})
    present = [name for name in names.values() if name in set(shown)]
    return trials.assign(rule=pd.Categorical(shown, present, ordered=True)).dropna(subset="rule")


def reference_of(group: Group, asked: str | None) -> str:
    """Return the rule asked for if the group has it; else PACE, a user's own rule or the most widely run."""
    if found := group.rules_where(lambda run: run.unclipped == asked):
        return found[0]

    def preference(rule: str) -> tuple[object, ...]:
        run = group.example(rule)
        return run.label == "pace", not run.older, run.is_custom, len(group.by_rule[rule]), not run.follows

    return max(reversed(group.by_rule), key=preference)


def main_rules(group: Group, reference: str) -> list[str]:
    """Return the chosen rules; or the reference, the paper's four and the most widely run others that fit."""
    if group.chosen:
        return list(group.by_rule)
    paper = group.rules_where(lambda run: run.unclipped in PAPER_RULES)
    widest = max(map(len, group.by_rule.values()))
    others = [rule for rule in group.rules_where(lambda run: not run.older) if len(group.by_rule[rule]) == widest]
    own = [rule for rule in others if group.example(rule).is_custom]
    crowded = len(paper) == len(PAPER_RULES) and len({*paper, *others}) > MAX_MAIN_RULES
    shown = list(dict.fromkeys([reference, *paper, *own, *([] if crowded else others)]))[:MAX_MAIN_RULES]
    return [rule for rule in group.by_rule if rule in shown]
