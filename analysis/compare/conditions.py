"""The disturbance and the latency that jobs ran under, by name and in words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from analysis.compare.labels import age_mark
from analysis.load.runs import Run, latest_first
from analysis.load.settings import Settings, describe, frozen, section, split, varying
from analysis.wording import counted, joined, marked

SECTIONS = ("disturbance", "latency")
UNDISTURBED = "none"
MODES = {"wait": "waiting", "async": "asynchronous"}


@dataclass(frozen=True)
class Conditions:
    disturbance: str = UNDISTURBED
    """Its name, with whatever tells it from others of that name."""
    latency: int = 0
    mode: str = ""
    latency_version: str = ""
    """Such as "older", if the code behind the latency has changed since."""

    def __bool__(self) -> bool:
        return self != Conditions()

    @property
    def is_disturbed(self) -> bool:
        return self.disturbance != UNDISTURBED

    @property
    def mode_label(self) -> str:
        return marked(self.mode, self.latency_version)

    @property
    def mode_in_words(self) -> str:
        return marked(MODES.get(self.mode, self.mode), self.latency_version)

    @property
    def columns(self) -> dict[str, Any]:
        return {"disturbance": self.disturbance, "latency_steps": self.latency, "latency_mode": self.mode_label or None}

    @property
    def name(self) -> str:
        """Such as "push" or "push, latency 5 waiting"."""
        disturbance = self.disturbance if self.is_disturbed else ""
        latency = f"latency {self.latency} {self.mode_in_words}" if self.latency else ""
        return joined(disturbance, latency, by=", ") or "undisturbed"

    @property
    def phrase(self) -> str:
        return f"under {self.name}" if self else self.name

    @property
    def suffix(self) -> str:
        """What they add to a folder's name, such as `-push-latency5-wait`."""
        text = f" {self.disturbance}" if self.is_disturbed else ""
        if self.latency:
            text += f" latency{self.latency} {self.mode_label}"
        return re.sub(r"[^a-z0-9_.]+", "-", text.lower())[:100].rstrip("-.")


def by_conditions(runs: Sequence[Run]) -> list[tuple[Conditions, list[Run]]]:
    """Part the runs by their conditions, those with none first."""
    disturbances = name_variants(runs, "disturbance")
    delayed = [run for run in latest_first(runs) if run.latency]
    versions = list(dict.fromkeys(run.settings.get("latency.code") for run in delayed))
    found = []
    for alike in split(runs, lambda run: tuple(frozen(section(run.settings, name)) for name in SECTIONS)):
        run = alike[0]
        version = age_mark(versions.index(run.settings.get("latency.code"))) if run.latency else ""
        mode = run.settings.get("latency.mode", "")
        found.append((Conditions(disturbances.get(run, UNDISTURBED), run.latency, mode, version), alike))
    return sorted(found, key=lambda item: (item[0].is_disturbed, *vars(item[0]).values()))


def name_variants(runs: Iterable[Run], stage: str) -> dict[Run, str]:
    """Name the `stage` of each run that has one: by its name, the options that vary and its code's age."""
    own = {run: section(run.settings, stage) for run in latest_first(runs) if f"{stage}.name" in run.settings}
    names = {}
    for namesakes in split(own, lambda run: own[run]["name"]):
        options = [name for name in varying([own[run] for run in namesakes]) if name != "code"]
        for age, version in enumerate(split(namesakes, lambda run: own[run].get("code"))):
            for run in version:
                names[run] = marked(str(own[run]["name"]), describe(own[run], options), age_mark(age))
    return names


def disturbance_in_words(settings: Settings) -> str:
    own = section(settings, "disturbance")
    return marked(str(own.get("name")), describe(own, sorted(own.keys() - {"name", "code"}))) if own else ""


def latency_in_words(settings: Settings) -> str:
    own = section(settings, "latency")
    mode = str(own.get("mode"))
    return f"a latency of {counted(own.get('steps', 0), 'tick')} ({MODES.get(mode, mode)})" if own else ""


def is_pushed(settings: Settings) -> bool:
    """A disturbance that moves an object may be skipped, so its episodes record whether it happened."""
    return settings.get("disturbance.name") in ("push", "relocate", "drift")
