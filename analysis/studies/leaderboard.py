"""Which rule should I use? Every rule against the best fixed horizon, where the evidence is broadest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean, median_high

import pandas as pd
from matplotlib.figure import Figure

from analysis.compare import kinds
from analysis.compare.captions import OUR_ADDITION, caption
from analysis.compare.conditions import SECTIONS
from analysis.compare.groups import Group
from analysis.compare.scopes import Scope
from analysis.load.runs import Run
from analysis.load.settings import split, without
from analysis.render import plots
from analysis.render.canvas import BLUE, canvas
from analysis.render.section import Section
from analysis.render.table import Drawing, Table, in_words
from analysis.stats import summary
from analysis.stats.pairing import UNDECIDED, Pairing, pairs_of, stopping_note
from analysis.studies import PERCENT, Evidence, section_of, standing
from analysis.wording import capitalised, counted, joined, listed, over

PLACE = 0
ONLY_IN_CSV = ["group", "disturbance", "latency_steps", "latency_mode", "horizon", "p", "p_holm"]
ONLY_IN_CSV += ["paired_tasks", "paired_episodes"]
MAX_UNFOLDED = 4  # blocks
RELATIONS = {
    "higher": "ahead of",
    "lower": "behind",
    "alike": "level with",
    UNDECIDED: "not significantly different from",
}
METHOD = (
    "The difference is in points, paired by scene, from {}. Rates and calls are over the episodes that the two share. "
    "A verdict allows for the other rules on the same episodes. Rates over different episodes cannot be compared."
)


@dataclass(frozen=True, eq=False)
class _Block:
    """The rules that ran on the same tasks and episodes under one condition, best first."""

    group: Group
    scope: Scope
    baseline: str
    rows: pd.DataFrame
    stopping: str
    title: str

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.scope.tasks

    @property
    def own_rules(self) -> list[str]:
        return [rule for rule in self.rows["rule"] if _is_own(self.group, rule)]


def of_report(evidence: Evidence) -> Iterator[Section]:
    if not evidence.groups:
        return
    groups = max(split(evidence.groups, lambda group: group.base), key=_weight)
    has_conditions = any(group.conditions for group in groups)
    conditions = [_blocks(group, has_conditions) for group in groups]
    conditions.sort(key=lambda own: -len(_leading(own).tasks))
    blocks = [block for own in conditions for block in own]
    # A condition that ran on under half as many tasks as another is a side study.
    broad = [own for own in conditions if 2 * len(_leading(own).tasks) >= len(_leading(conditions[0]).tasks)]
    unfolded = [block for own in broad for block in own if len(block.tasks) >= len(_leading(own).tasks)]
    drawn = [block for own in broad for block in _drawn(own) if (block.rows["calls"] > 0).any()]
    drawing = Drawing("leaderboard", "Success against calls of the policy", partial(_draw, drawn))
    data = pd.concat([block.rows for block in blocks], ignore_index=True)
    all_fixed = all(kinds.plain_horizon(block.group.example(block.baseline)) for block in blocks)
    method = METHOD.format(
        "the fixed horizon that did best over all of a condition's tasks"
        if all_fixed
        else "the rule that it is against"
    )
    stopping = dict.fromkeys(block.stopping for block in blocks)
    lone_tasks = list(dict.fromkeys(block.tasks[0] for block in blocks if len(block.tasks) == 1))
    lone = f"The rows with one task are on {listed(lone_tasks)}." if lone_tasks else ""
    table = Table(
        "leaderboard",
        "Leaderboard",
        joined(PERCENT, method if data["difference"].notna().any() else "", lone, *stopping),
        data,
        contests=[block for block in blocks for _ in block.rows.index],
        hidden=ONLY_IN_CSV,
        findings=list(map(_finding, broad)),
        drawings=[drawing] if drawn else [],
        prominent=True,
        parts=[_part(block, block in unfolded or len(blocks) <= MAX_UNFOLDED) for block in blocks],
    )
    first = groups[0]
    text = caption(first.setup, without(first.runs[0].settings, *SECTIONS), first.differs)
    yield section_of(groups, "Leaderboard", "", joined(text, OUR_ADDITION if has_conditions else ""), [table])


def _weight(groups: list[Group]) -> tuple[float, ...]:
    """Rank the test above validation, then by the tasks on which rules are compared, by episodes and by age."""
    runs = [run for group in groups for run in group.runs]
    compared = max(len(group.shared_tasks(group.by_rule)) if len(group.by_rule) > 1 else 0 for group in groups)
    return (
        not runs[0].is_validation,
        compared,
        sum(len(run.episodes) for run in runs),
        max(run.last_swept for run in runs),
    )


def _blocks(group: Group, has_conditions: bool) -> list[_Block]:
    """Return the blocks of one condition, the one with most tasks and episodes first."""
    baseline = _baseline(group)
    scopes = {rule: Scope.of(runs, group.by_rule[baseline]) for rule, runs in group.by_rule.items()}
    blocks = []
    for scope in dict.fromkeys(scopes.values()):
        rules = _rules_in(scope, scopes, group, baseline)
        runs = {rule: scope.cut(group.by_rule[rule], group.by_rule[baseline]) for rule in rules}
        rows, stopping = _rows(group, runs, baseline)
        shared = f"on {counted(rows['episodes'].min(), 'shared episode')}" if scope.lacking else ""
        title = joined(group.conditions.phrase if has_conditions else "", over(scope.tasks), shared, by=", ")
        blocks.append(_Block(group, scope, baseline, rows, stopping, capitalised(title)))
    return sorted(blocks, key=lambda block: (-len(block.tasks), len(block.scope.lacking)))


def _rows(group: Group, by_rule: Mapping[str, Mapping[str, Run]], baseline: str) -> tuple[pd.DataFrame, str]:
    """Return a block's rows, best first, and what its caption must say of early stops."""
    lines = [list(runs.values()) for runs in by_rule.values()]
    tasks, against = {run.task for run in lines[0]}, by_rule.get(baseline, group.by_rule[baseline])
    is_paired = not tasks > set(against)  # or the baseline's own block has the differences, beside rates that they fit
    pairs = [pairs_of(runs, against) if is_paired and rule != baseline else [] for rule, runs in by_rule.items()]
    pairing = Pairing(pair for own in pairs for pair in own)
    differences, rows = [pairing.difference(own) for own in pairs], []
    for runs, found, rate in zip(lines, differences, summary.beside_differences(lines, differences), strict=True):
        row = {"condition": group.conditions.name, "rule": runs[0].label, "against": baseline, "tasks": len(tasks)}
        row |= rate | summary.costs(runs, ["calls", "samples"])
        row |= {"paired_tasks": len(found.pairs) if found else 0, "paired_episodes": found.episodes if found else 0}
        row |= {"horizon": kinds.plain_horizon(runs[0]), "group": group.name}
        rows.append(row | group.conditions.columns)
    frame = pd.DataFrame(rows).astype({"horizon": "Int64"})
    frame = frame.sort_values(["success", "calls"], ascending=[False, True], key=lambda column: column.round(9))
    return frame, stopping_note((rule, found, len(tasks)) for rule, found in zip(by_rule, differences, strict=True))


def _rules_in(scope: Scope, scopes: Mapping[str, Scope], group: Group, baseline: str) -> list[str]:
    """Return those that ran on just these episodes, and those that ran on more and must be seen beside them."""
    covering = [rule for rule, own in scopes.items() if own.covers(scope)]
    exact = [rule for rule in covering if scopes[rule] == scope]
    if baseline in exact or any(_is_own(group, rule) for rule in exact):
        return covering
    return [rule for rule in covering if rule in (baseline, *exact) or group.example(rule).original_name == "pace"]


def _is_own(group: Group, rule: str) -> bool:
    return rule == group.asked_reference or kinds.is_custom(group.example(rule))


def _baseline(group: Group) -> str:
    """Return the best fixed horizon, the longer in a tie; or else the rule asked for, PACE or the reference.

    One that has done no more than half as much as the broadest is a side study, or has only just begun. A job
    that was asked for fewer episodes than is usual on its task does not count, since it would shorten all the others.
    """
    fixed = group.rules_where(kinds.plain_horizon)
    if not fixed:
        pace = group.rules_where(lambda run: run.original_name == "pace" and not run.older)
        return pace[0] if pace and not group.asked_reference else group.reference
    usual = {task: median_high(run.requested for run in runs) for task, runs in group.fixed_runs(fixed).items()}

    def progress(run: Run) -> float:
        return len(run.episodes) / run.requested if run.stop or run.requested >= usual[run.task] else 0

    done = {rule: sum(map(progress, group.by_rule[rule].values())) for rule in fixed}
    broadest = max(fixed, key=done.__getitem__)

    def merit(rule: str) -> tuple[float, float, int | None]:
        yardstick = group.by_rule[broadest]
        leads = [
            run.success - yardstick[task].success for task, run in group.by_rule[rule].items() if task in yardstick
        ]
        return round(fmean(leads or [-1]), 9), done[rule], kinds.plain_horizon(group.example(rule))

    return max((rule for rule in fixed if 2 * done[rule] > done[broadest]), key=merit)


def _leading(blocks: list[_Block]) -> _Block:
    """Return the broadest block that sets rules beside the baseline, or else the broadest that compares any."""
    comparing = [block for block in blocks if len(block.rows) > 1]
    with_baseline = [block for block in comparing if block.baseline in set(block.rows["rule"])]
    return (with_baseline or comparing or blocks)[0]


def _drawn(blocks: list[_Block]) -> list[_Block]:
    """Return the broadest block that compares each of a user's own rules, or else the leading one."""
    comparing = [block for block in blocks if len(block.rows) > 1]
    broadest = {rule: block for block in reversed(comparing) for rule in block.own_rules}
    return [block for block in comparing if block in broadest.values()] or [_leading(blocks)]


def _part(block: _Block, unfolded: bool) -> Table:
    rules = list(block.rows["rule"])
    title = joined(block.title, block.baseline if block.rows["difference"].notna().any() else "", by=", against ")
    hidden, contests = [*ONLY_IN_CSV, "condition", "tasks", "episodes", "against"], [block] * len(rules)
    prominent = unfolded or bool(block.own_rules)
    return Table("", title, listed(rules), block.rows, contests=contests, hidden=hidden, prominent=prominent)


def _finding(blocks: list[_Block]) -> str:
    """Say who leads, and how far from the baseline its first challenger and the user's rule or PACE are."""
    block, group = _leading(blocks), blocks[0].group
    compared = pd.concat([other.rows for other in blocks]).dropna(subset="difference").drop_duplicates("rule")
    challengers = compared.loc[compared["difference_low"] > 0, "rule"][:1]
    own = [rule for rule in compared["rule"] if kinds.is_custom(group.example(rule)) and not group.asked_reference]
    named = {block.rows["rule"].iloc[0], *challengers, own[0] if own else group.reference}
    rows = compared[compared["rule"].isin(named)]
    return joined(*standing(block.rows, block.title), *(_against(row, block) for _, row in rows.iterrows()))


def _against(row: pd.Series, block: _Block) -> str:
    relation = RELATIONS[row["verdict"]]
    if row["verdict"] == UNDECIDED and row["difference_low"] > 0:  # until the other comparisons are allowed for
        relation = "perhaps ahead of"
    if not row["paired_tasks"] == row["tasks"] == len(block.tasks):
        where = f"Over {counted(row['paired_tasks'], 'task')},"
    elif row["rule"] not in set(block.rows["rule"]):
        where = f"On {counted(row['paired_episodes'], 'shared episode')},"
    else:
        where = ""
    cost = (
        f", and draws {row['samples'] / row['calls']:.0f} samples a call" if row["samples"] > 1.5 * row["calls"] else ""
    )
    difference = in_words(row, "difference", "difference")
    return joined(where, f"{row['rule']} is {relation} {row['against']}: {difference}{cost}.")


def _draw(blocks: Sequence[_Block]) -> Figure:
    """Give each condition a panel, in which a line joins the fixed horizons."""
    height = min(2.2 + 0.1 * max(len(block.rows) for block in blocks), 4.5)
    figure = canvas(6, height * len(blocks) + 0.4)
    calls = pd.concat([block.rows["calls"] for block in blocks])
    limits = calls[calls > 0].min() / 1.5, calls.max() * 1.8
    ticks = [tick * 10**power for power in range(5) for tick in (1, 2, 5) if limits[0] <= tick * 10**power <= limits[1]]
    for axes, block in zip(figure.subplots(len(blocks), 1, squeeze=False)[:, 0], blocks, strict=True):
        rows = block.rows[block.rows["calls"] > 0]
        fixed, others = rows[rows["horizon"].notna()].sort_values("horizon"), rows[rows["horizon"].isna()]
        own = [block.group.reference, *block.group.rules_where(kinds.is_custom)]
        is_own = others["rule"].isin(own)
        plots.points(axes, fixed["calls"], fixed, color=BLUE, marker="o")
        plots.points(axes, others["calls"][~is_own], others[~is_own], color="black", marker="s", ls="")
        plots.points(axes, others["calls"][is_own], others[is_own], ls="", ms=5, **plots.HIGHLIGHT)
        axes.set(xscale="log", xlim=limits, ylabel=plots.SUCCESS)
        axes.set_title(block.title, loc="left")
        axes.minorticks_off()
        axes.set_xticks(ticks, map(str, ticks))
        axes.margins(y=0.1)
        names = plots.marked_names(rows["rule"], rows)
        for index, share in enumerate(rows["samples"] / rows["calls"]):
            names[index] += f" (×{share:.0f} samples)" if share >= 1.5 else ""
        colours = [BLUE if is_fixed else "black" for is_fixed in rows["horizon"].notna()]
        plots.name_points(axes, rows[["calls", "success"]].to_numpy(float), names, colours, (5.3, height - 0.5))
    axes.set_xlabel("Calls of the policy per episode. Up and to the left is better.")
    return figure
