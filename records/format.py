"""What `job.json` and a line of `episodes.jsonl` hold."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pace_storage import digest
from records.migrations import calls_before_format_3

FORMAT = 3
JOB_FILE, EPISODES_FILE = "job.json", "episodes.jsonl"
COMPRESSED_FILE = f"{EPISODES_FILE}.gz"
LEFT_OUT_IF_EMPTY = ("clipped", "events", "failed_plans", "interrupts", "failure", "handling")
NOT_OUTCOMES = ("seconds", "failure", "handling", "interrupts")
"""Fields that two runs of one episode need not share. An interrupt already shows in the horizons."""
FAILURES = (
    "stalled",
    "never_reached",
    "missed_grasp",
    "dropped",
    "knocked_over",
    "misplaced",
    "invalid_action",
    "other",
)
TERMINATIONS = ("success", "step_limit", "invalid_action")


class RecordError(ValueError):
    """Stored results cannot be read or extended. The message names the file."""


@dataclass(frozen=True)
class Job:
    """One rule on one task.

    `settings` holds whatever can change an outcome. With `setup` and `task`, it is the job's identity.
    `episodes` is how many have been asked for.
    """

    setup: str
    task: str
    rule: str
    settings: dict[str, Any]
    provenance: dict[str, Any] = field(default_factory=dict)
    episodes: int = 0
    per_task: list[str] = field(default_factory=list)
    """The settings that belong to this task alone, such as `checkpoint` or `rule.threshold`. A name covers
    everything under it. Jobs on different tasks are one experiment if all their other settings agree."""

    def __post_init__(self) -> None:
        _check_types(self, setup=str, task=str, rule=str, settings=dict, provenance=dict, episodes=int, per_task=list)
        if not set(map(type, self.per_task)) <= {str}:
            raise ValueError("per_task must list the names of settings")

    def is_per_task(self, name: str) -> bool:
        """Say whether the setting with this dotted name belongs to the task alone."""
        return any(f"{name}.".startswith(f"{own}.") for own in self.per_task)

    @property
    def last_swept(self) -> str | None:
        """When a sweep last asked for it, as an ISO time. Formats 1 and 2 do not say."""
        return self.provenance.get("swept")

    @property
    def hides_calls(self) -> bool:
        """Whether the policy may answer from a queue, so that its episodes' `calls` are not runs of its network."""
        policy = self.settings.get("policy")
        has_own_schedule = isinstance(policy, dict) and str(policy.get("name")).endswith("_own_schedule")
        return has_own_schedule or bool(self.provenance.get("hides_calls"))

    @cached_property
    def id(self) -> str:
        return digest([self.setup, self.task, self.settings])

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^\w+.-]", "_", f"{self.setup}-{self.task}-{self.rule}")[:120] + f"-{self.id}"

    def to_json(self) -> str:
        stored = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return json.dumps({"format": FORMAT, "id": self.id, **stored}, indent=1, allow_nan=False) + "\n"


@dataclass(frozen=True)
class Episode:
    episode: int
    scene_seed: int
    repeat: int
    instruction: str
    success: bool
    termination: str
    steps: int
    horizons: list[int]
    """One per query: as selected, or up to an interrupt. The episode's end may have cut the last one short."""
    seconds: float
    smoothness: dict[str, float | None] = field(default_factory=dict)
    samples: int = -1
    """Chunks drawn in all. Left out, it is one per query."""
    waited: int = 0
    """Steps spent holding for the policy. They are not among `steps`."""
    clipped: int = 0
    """Queries whose horizon had to be changed to fit a latency."""
    events: list[dict[str, Any]] = field(default_factory=list)
    """What a disturbance did, each with its `tick`."""
    calls: int = -1
    """Observations at which the policy was asked. Under asynchronous latency, the first is asked about twice."""
    failed_plans: int = 0
    """For actions that are poses: how often an arm did not move, because no plan reached its pose."""
    interrupts: list[int] = field(default_factory=list)
    """The ticks at which the rule left a chunk before its horizon."""
    failure: str | None = None
    """Why it failed, as one of `FAILURES`. Formats 1 and 2 do not say."""
    handling: list[list[Any]] = field(default_factory=list)
    """What happened to the task's objects: each event's tick, what it was, the object, and the arm."""

    def __post_init__(self) -> None:
        if self.samples == -1 and type(self.horizons) is list:
            vars(self)["samples"] = len(self.horizons)
        _check_types(self, samples=int, waited=int, clipped=int, events=list, calls=int, failed_plans=int)
        _check_types(self, episode=int, scene_seed=int, repeat=int, steps=int)
        _check_types(self, instruction=str, success=bool, horizons=list, smoothness=dict)
        _check_types(self, interrupts=list, handling=list)
        if self.failure is not None and (self.success or self.failure not in FAILURES):
            raise ValueError(f"failure {self.failure!r} does not go with termination {self.termination!r}")
        if self.calls == -1:
            vars(self)["calls"] = calls_before_format_3(self.samples, len(self.horizons))
        if self.termination not in TERMINATIONS or self.success != (self.termination == "success"):
            raise ValueError(f"termination {self.termination!r} does not go with success={self.success}")
        counts = (
            self.episode,
            self.repeat,
            self.steps,
            self.samples,
            self.waited,
            self.clipped,
            self.calls,
            self.failed_plans,
        )
        if type(self.seconds) not in (int, float) or min(counts) < 0:
            raise ValueError("episode, repeat, steps, samples, waited and seconds must be numbers of at least 0")
        if not set(map(type, self.horizons)) <= {int} or min(self.horizons, default=1) < 1:
            raise ValueError("horizons must be whole numbers of at least 1")

    @property
    def settled_horizons(self) -> list[int]:
        """Those to average. A rule that interrupts might have cut the last one too, had the episode gone on."""
        return self.horizons[:-1] if self.interrupts else self.horizons

    def to_json(self) -> str:
        stored = {name: value for name, value in vars(self).items() if value or name not in LEFT_OUT_IF_EMPTY}
        return json.dumps(stored, separators=(",", ":"), allow_nan=False) + "\n"


def differences(stored: Episode, again: Episode) -> str:
    """Say how two runs of one episode differ, their timings and labels aside. It is empty if they do not."""
    names = [name for name, value in vars(stored).items() if name not in NOT_OUTCOMES and value != getattr(again, name)]
    brief = [name for name in names if name in ("termination", "steps")]
    changes = [f"{name} was {getattr(stored, name)} and is {getattr(again, name)}" for name in brief]
    return ", ".join(changes or [f"its {name} changed" for name in names])


def _check_types(record: object, **types: type) -> None:
    for name, expected in types.items():
        if type(value := getattr(record, name)) is not expected:
            raise ValueError(f"{name} must be of type {expected.__name__}, not {value!r}")


def differing_settings(first: Job, second: Job) -> list[str]:
    """Return the dotted names of the settings in which two jobs differ."""
    ours, theirs = dict(_flat(first.settings)), dict(_flat(second.settings))
    return sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, json.dumps(value, sort_keys=True)
