"""Make each label stand for one rule, as it really ran."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.compare import kinds
from analysis.load.runs import Run, latest_first
from analysis.load.settings import Settings, describe, frozen, split, varying
from analysis.wording import listed, marked
from records.horizons import ran_as


def order(name: str) -> tuple[int, str]:
    """Sort fixed horizons by length, then PACE, then the rest. Numbers in a name sort by their value."""
    rank = 0 if re.fullmatch(r"fixed_h\d+", name) else 1 if name == "pace" else 2
    return rank, re.sub(r"(?<![.\d])\d+", lambda number: number[0].zfill(9), name) + " " + name


def age_mark(number: int, word: str = "older") -> str:
    return "" if number == 0 else word if number == 1 else f"{word} {number}"


def name_versions(runs: Sequence[Run], notes: list[str]) -> list[Run]:
    """Tell apart the rules that share a label: by the options that vary, and by age where their code differs."""
    named: list[Run] = []
    truthful = [_with_true_horizon(run, notes) for run in _under_each_label(runs)]
    ours = {run.rule for run in truthful if not kinds.is_custom(run)}
    truthful = [
        replace(run, rule=marked(run.rule, "yours")) if kinds.is_custom(run) and run.rule in ours else run
        for run in truthful
    ]
    leaders_first = sorted(latest_first(truthful), key=kinds.is_follower)
    for namesakes in split(leaders_first, lambda run: run.rule):
        # A follower of an older version is older too, even if nothing has followed the latest yet.
        follows_older = any(run.older and run.leads(namesakes[0]) for run in named)
        fields = varying(list(map(_definition, namesakes)))
        if fields:
            notes.append(f"Kept apart: jobs labelled {namesakes[0].rule} differ in {', '.join(fields)}.")
        for age, version in enumerate(split(namesakes, lambda run: frozen(_code(run))), start=int(follows_older)):
            options = varying(list(map(_definition, version)))
            for run in version:
                definition = _definition(run)
                own = {
                    name.removeprefix("rule.").removeprefix("options."): definition.get(
                        name, "default" if ".options." in name else "none"
                    )
                    for name in options
                }
                named.append(replace(run, rule=marked(run.rule, describe(own, own), age_mark(age)), older=age > 0))
    return named


def resolve_duplicate_labels(runs: Sequence[Run], notes: list[str]) -> list[Run]:
    """Leave the plain label to one of the jobs that have it on one task, and mark the others."""
    resolved: list[Run] = []
    duplicates = split(latest_first(runs), lambda run: (run.task, run.rule))
    outdated = [run for same in duplicates for run in same[1:]]
    taken = {run.rule for run in runs}

    def has_current_leader(follower: Run) -> bool:
        return not any(run.leads(follower) for run in outdated)

    for same in duplicates:
        label, fields = same[0].rule, varying([run.settings for run in same])
        if len(same) == 1 and has_current_leader(same[0]):
            resolved += same
        elif kinds.is_follower(same[0]):
            ranked = sorted(same, key=lambda run: (has_current_leader(run), *_leader_length(run)), reverse=True)
            resolved += _supersede(ranked, keep_first=has_current_leader(ranked[0]))
            notes.append(
                f"The leader of {label} grew or changed. Only the follower of its longest, latest run is used."
            )
        elif not fields:
            resolved += _supersede(sorted(same, key=lambda run: -len(run.episodes)), keep_first=True)
            notes.append(f"Several jobs ran as {label} on one task. The one with the most episodes is used.")
        else:
            marks = (marked(label, age_mark(age)) for age in range(1, len(same) + len(taken)))
            free = (mark for mark in marks if mark not in taken)
            resolved += [same[0], *(replace(run, rule=next(free), older=True) for run in same[1:])]
            notes.append(f"Kept apart: jobs labelled {label} on one task differ in {listed(fields)}.")
    return resolved


def mark_clipped(run: Run) -> Run:
    """Note the horizon that ran, where asynchronous latency changed a fixed one."""
    horizon = ran_as(kinds.fixed_horizon(run.settings), run.horizons)
    if horizon and run.is_asynchronous:
        return replace(run, ran_as=horizon, settings=run.settings | {"rule.horizon": horizon})
    return run


def _with_true_horizon(run: Run, notes: list[str]) -> Run:
    """Name a fixed horizon that no chunk was long enough for by the chunks' length."""
    asked = kinds.fixed_horizon(run.settings)
    length = ran_as(asked, run.horizons)
    if length and run.is_asynchronous:  # the end of each chunk is kept for the next delay
        length += run.latency
    if not (asked and length and length < asked):
        return run
    label = run.rule.replace(f"_h{asked}", f"_h{length}", 1)
    notes.append(f"{run.rule} is shown as {label} where the policy's chunks had only {length} steps.")
    return replace(run, rule=label, settings=run.settings | {"rule.horizon": length})


def _under_each_label(runs: Sequence[Run]) -> Iterator[Run]:
    """Yield the runs, and twice a follower that was asked for under two labels.

    In format 1, followers of two leaders were one job if their horizons agreed. Its label is that of the first,
    and its provenance names the second's leader.
    """
    leaders = {folder.name: run.rule for run in runs if kinds.is_pace(run) for folder in run.folders}
    present = {(run.task, run.rule) for run in runs}
    for run in runs:
        leader = "" if "rule" in run.follows else leaders.get(str(run.follows.get("job")), "")
        second_label = kinds.kind(run) + leader.removeprefix("pace")
        if leader and (run.task, second_label) not in present:
            yield replace(run, rule=second_label)
            yield replace(run, follows={"rule": "pace" + run.rule.removeprefix(kinds.kind(run))})
        else:
            yield run


def _leader_length(run: Run) -> tuple[int, int]:
    """Format 1 did not record the leader's episodes, but a follower was usually asked for as many."""
    episodes = run.follows.get("episodes")
    return episodes if isinstance(episodes, int) else 0, run.requested


def _supersede(ranked: list[Run], keep_first: bool) -> Iterator[Run]:
    for number, run in enumerate(ranked, start=0 if keep_first else 1):
        yield replace(run, rule=marked(run.rule, age_mark(number, "superseded")), superseded=number > 0)


def _definition(run: Run) -> Settings:
    return run.part(of_rule=True, per_task=False)


def _code(run: Run) -> Settings:
    definition = _definition(run)
    return {name: definition[name] for name in definition if name.endswith(".code") and ".options." not in name}
