"""What the jobs of one sweep are called in its output."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from runners.config.specs import JobSpec

LABELLED = ("rule=", "episodes=", "disturbance", "latency", "scenes.split=")  # overrides that a row shows in any case


def row_labels(specs: Sequence[JobSpec]) -> dict[JobSpec, str]:
    """Add to each label its conditions, and the overrides that tell it from that task's other jobs with the same."""
    namesakes = defaultdict(list)
    for spec in specs:
        conditions = tuple(kind.label() for kind in (spec.stages.disturbance, spec.stages.latency) if kind)
        if spec.task.scenes.split != "test":
            conditions += (spec.task.scenes.split,)
        namesakes[spec.task.name, spec.label, conditions].append(spec)
    labels = {}
    for (_, _, conditions), alike in namesakes.items():
        shared = set.intersection(*(set(spec.overrides) for spec in alike))
        for spec in alike:
            own = [text.lstrip("+") for text in spec.overrides if text not in shared and not text.startswith(LABELLED)]
            own = [*conditions, *own]
            labels[spec] = spec.label + (f" ({', '.join(own)})" if own else "")
    return labels
