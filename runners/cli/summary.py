"""What a sweep prints when it ends."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

import records
from records.horizons import ran_as, with_ran_as
from records.rates import Estimate, rate
from runners.config.labels import row_labels
from runners.config.specs import JobSpec, Sweep
from runners.errors import Failure
from runners.schedule.rounds import Question

LISTED = 20  # failures with one cause
IF_ANY = ("failed plans", "invalid")  # counts that get a column only if some are not 0


def results(sweep: Sweep, folders: dict[JobSpec, Path]) -> str:
    setup, specs = sweep.setup, {folders[spec]: spec for spec in reversed(sweep.jobs) if spec in folders}
    labels = row_labels([*specs.values()])
    rows = [row for folder, spec in reversed(specs.items()) if (row := _row(folder, labels[spec]))]
    if not rows:
        return ""
    note = " (stand-in assets; not a reproduction of the paper)" if setup == "starter" else ""
    header = ("task", "rule", "episodes", "success", "95% interval", "mean horizon", *IF_ANY)
    kept = [index for index, name in enumerate(header) if name not in IF_ANY or any(row[index] != "0" for row in rows)]
    shown = [[row[index] for index in kept] for row in [header, *sorted(rows, key=lambda row: row[0])]]
    where = next(iter(specs)) if len(specs) == 1 else sweep.options.results_dir
    return f"Setup: {setup}{note}\n{table(shown)}\nResults: {where}"


def verdicts(sweep: Sweep, questions: Sequence[Question]) -> str:
    """Show where each comparison of `until=decided` stands, with its interval drawn around zero."""
    labels, rows = row_labels(sweep.jobs), [("comparison", "verdict", "rounds", "points", "interval", "")]
    for question in questions:
        name = " − ".join(labels[specs[0]] for specs in (question.pairing.references, question.pairing.others))
        state = "open" if question.is_open else "stopped by a failure" if question.blocked else "undecided at the cap"
        comparison = question.comparison
        found = comparison.estimate()
        interval = f"{100 * found.low:+.1f} to {100 * found.high:+.1f}"
        verdict = comparison.verdict or state
        rows.append((name, verdict, str(comparison.rounds), f"{100 * found.value:+.1f}", interval, _drawn(found)))
    return table(rows)


def _drawn(found: Estimate) -> str:
    """One character is five points, from −50 to +50."""
    low, high = (round(20 * max(-0.5, min(end, 0.5))) for end in (found.low, found.high))
    return "".join("|" if place == 0 else "=" if low <= place <= high else "·" for place in range(-10, 11))


def table(rows: Sequence[Sequence[str]]) -> str:
    """Set the first two columns flush left, and the rest flush right."""
    columns = (Column(name, justify="left" if index < 2 else "right") for index, name in enumerate(rows[0]))
    layout, console = Table(*columns, box=None, pad_edge=False), Console(width=10_000, color_system=None)
    for row in rows[1:]:
        layout.add_row(*map(Text, row))
    with console.capture() as captured:
        console.print(layout)
    return captured.get().rstrip()


def failures(found: Iterable[Failure]) -> str:
    by_reason = defaultdict(list)
    for failure in found:
        by_reason[failure.reason].append(failure)
    blocks = []
    for reason, alike in by_reason.items():
        more = f"; and {len(alike) - LISTED} more" if len(alike) > LISTED else ""
        names = "; ".join(failure.what for failure in alike[:LISTED])
        blocks.append(f"error: {names}{more}: {reason}\n{alike[0].details}".rstrip())
    return "\n".join(blocks)


def _row(folder: Path, label: str) -> tuple[str, ...] | None:
    job = records.read_job(folder)
    successes, episodes = Counter[int](), Counter[int]()
    horizons, failed_plans, invalid = Counter[int](), 0, 0
    for episode in records.read_episodes(folder):
        successes[episode.scene_seed] += episode.success
        episodes[episode.scene_seed] += 1
        horizons.update(episode.settled_horizons)
        failed_plans += episode.failed_plans
        invalid += episode.termination == "invalid_action"
    if not episodes:
        return None
    found = rate([(list(successes.values()), list(episodes.values()))])
    count = f"{episodes.total()}" + (f" of {job.episodes}" if episodes.total() < job.episodes else "")
    interval = f"{found.low:.1%} to {found.high:.1%}"
    mean = f"{sum(horizons.elements()) / horizons.total():.1f}" if horizons else ""
    if job.settings["rule"]["name"] in ("fixed", "matched"):
        label = with_ran_as(label, ran_as(job.settings["rule"]["horizon"], horizons))
    return job.task, label, count, f"{found.value:.1%}", interval, mean, str(failed_plans), str(invalid)
