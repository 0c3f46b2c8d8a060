"""The columns that describe one rule over some tasks. Each task weighs the same."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from analysis.load.runs import Run
from analysis.stats import intervals
from analysis.stats.intervals import Scenes
from analysis.stats.pairing import Difference, judge
from records.rates import Estimate


def percent(estimate: Estimate | None, name: str = "success", bounds: str = "ci") -> dict[str, float]:
    """Return a fraction and its interval as three columns, in percent. None gives NaN."""
    estimate = estimate or Estimate(math.nan, math.nan, math.nan)
    return {name: 100 * estimate.value, f"{bounds}_low": 100 * estimate.low, f"{bounds}_high": 100 * estimate.high}


def success(runs: Sequence[Run]) -> dict[str, Any]:
    """Return the episodes and the rate of `runs`, one per task."""
    rate = intervals.rate([Scenes.of(run.column("success"), run.column("scene")) for run in runs])
    return {"episodes": sum(len(run.episodes) for run in runs), **percent(rate)}


def costs(runs: Sequence[Run], names: Iterable[str]) -> dict[str, float]:
    """Return these of `Run.means`. `queries` is the older name of `calls`, which CSV files keep."""
    return {name: fmean(run.means["calls" if name == "queries" else name] for run in runs) for name in names}


def caveats(runs: Sequence[Run]) -> dict[str, Any]:
    """Return the columns that tables show as marks beside a rate."""
    return {
        "invalid": sum(run.invalid for run in runs),
        "finished": all(run.finished for run in runs),
        "assumed": any(run.assumed for run in runs),
    }


def beside_differences(
    lines: Sequence[Sequence[Run]], differences: Sequence[Difference | None]
) -> list[dict[str, Any]]:
    """Return the rate of each line of runs, with its difference from something else. They are judged together."""
    rows = []
    for runs, found, judged in zip(lines, differences, judge(differences), strict=True):
        row = success(runs) | caveats(runs) | percent(found, "difference", "difference") | judged
        rows.append(row | {"finished": row["finished"] and (found is None or found.finished)})
    return rows
