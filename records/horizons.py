"""The horizon that a job really ran, which sweeps and reports both put in its label."""

from __future__ import annotations

from collections.abc import Iterable


def ran_as(asked: object, selected: Iterable[int]) -> int | None:
    """Return the longest horizon selected, if a constant one was `asked` for and short chunks or latency changed it."""
    longest = max(selected, default=None)
    return longest if isinstance(asked, int) and longest != asked else None


def with_ran_as(label: str, horizon: int | None) -> str:
    return f"{label} (ran as {horizon})" if horizon else label
