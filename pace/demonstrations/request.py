"""What a command asks of the readers, and how it spells the options that their errors advise."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from pace.profiles import Arms

ALL_TASKS = "all"


def flag(name: str, value: str | None = None) -> str:
    """Spell an option as `python -m pace calibrate` takes it. Its path is positional, and a switch has no value."""
    if name == "path":
        return shlex.quote(str(value))
    spelled = f"--{name.replace('_', '-')}"
    return spelled if value in (None, "true") else f"{spelled} {shlex.quote(str(value))}"


@dataclass(frozen=True)
class Request:
    key: str | None = None
    """The data set, column or array that holds the joints."""
    arms: Arms | None = None
    """Without them, the joints must be ALOHA's 14 columns."""
    task: str | None = None
    """A name or an index that the data has, or `ALL_TASKS` to pool them."""
    allow_jumps: bool = False
    all_folders: bool = False
    """Whether several folders of one task are parts of one data set."""

    purpose: str | None = None
    """The RoboTwin task to be calibrated, if the command knows it. Data of another task is then refused."""
    setting: str | None = None
    """The RoboTwin task config to choose, where the path leaves that open."""
    needs_name: bool = False
    """Whether data that names no task is refused, because the same path has to serve several."""
    arm_sizes: tuple[int, ...] | None = None
    """The joints of each arm, if the command has only one robot."""
    spell: Callable[..., str] = flag
    """Takes an option's name and perhaps a value, as `flag` does. Every piece of advice goes through it."""
