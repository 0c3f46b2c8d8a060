"""Read a record of an earlier format as one of today's. The file stays as it is, and so does the job's id."""

from __future__ import annotations

from typing import Any

RESOLVED_FOR_EACH_TASK = {"pace": "rule.threshold", "matched": "rule.horizon", "shuffled": "rule.counts"}


def upgrade(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format"] == 1:
        return stored | {"per_task": _per_task_in_format_1(stored)}
    until = stored.get("provenance", {}).get("until")
    if stored["format"] == 2 and until and until.get("episodes") != stored.get("episodes"):
        # A plain sweep has extended the job since, so its length was fixed in advance.
        provenance = dict(stored["provenance"])
        provenance["earlier_until"] = provenance.pop("until")
        return stored | {"provenance": provenance}
    return stored


def calls_before_format_3(samples: int, queries: int) -> int:
    """Each call drew one chunk, unless there are many more chunks than queries. Latency adds up to two calls."""
    return samples if samples <= queries + 2 else queries


def _per_task_in_format_1(stored: dict[str, Any]) -> list[str]:
    """Format 1 did not say, but the rules that could write it are known."""
    names = ["checkpoint", "scenes"]
    rule = (stored["settings"].get("rule") or {}).get("name")
    typed_in = stored.get("provenance", {}).get("threshold") == {"source": "rule.threshold"}
    return [*names, RESOLVED_FOR_EACH_TASK[rule]] if rule in RESOLVED_FOR_EACH_TASK and not typed_in else names
