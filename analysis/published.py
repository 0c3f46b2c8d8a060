"""The figures that PACE's authors published, as a reference. `published.yaml` gives their sources."""

from __future__ import annotations

from functools import cache
from importlib import resources
from typing import Any

import pandas as pd
import yaml

SOURCE = "Published figures are by PACE's authors, with π0.5 (arXiv 2606.00537)."


@cache
def figures() -> dict[str, Any]:
    return yaml.safe_load(resources.files("analysis").joinpath("published.yaml").read_text(encoding="utf-8"))


def tasks() -> list[str]:
    """Return RoboTwin's 50 tasks."""
    return list(figures()["tasks"])


def six_tasks() -> list[str]:
    """Return the tasks that the paper singles out as representative."""
    return [task for task, found in figures()["tasks"].items() if "matched" in found]


def success(task: str, rule: str) -> float | None:
    """Return a published rate in percent: the main table's, or else a sweep's or the matched one."""
    found = figures()["tasks"].get(task, {})
    rates = {f"fixed_h{horizon}": rate for horizon, rate in enumerate(found.get("sweep", []), start=1)}
    rates["matched"] = found.get("matched", {}).get("success")
    return (rates | dict(zip(figures()["rules"], found.get("success", []), strict=False))).get(rule)


def experiment(name: str) -> pd.DataFrame:
    """Return `ablation`, `sensitivity` or `real_robot`."""
    return pd.DataFrame(figures()[name])
