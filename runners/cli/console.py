"""Progress, as a bar for each stage on a terminal, and as occasional lines in a log."""

from __future__ import annotations

import os
import sys
import time
from typing import Any

import rich.console
import rich.progress
from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TimeElapsedColumn, TimeRemainingColumn

from runners.progress import Progress

LOG_SECONDS = 30


class Console(Progress):
    def __init__(self) -> None:
        # Its own descriptor, because with workers=0 the simulator's output is muted in this very process.
        self._file = os.fdopen(os.dup(2), "w")
        file = self._file if sys.stderr is sys.__stderr__ else sys.stderr  # a notebook has its own
        plain: dict[str, Any] = dict.fromkeys(("markup", "highlight", "emoji", "force_jupyter"), False)
        plain["force_terminal"] = None if file is self._file else False  # its cells cannot redraw a bar
        self._rich = rich.console.Console(file=file, soft_wrap=True, **plain)
        columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
        self._bars = rich.progress.Progress(
            *columns, console=self._rich, redirect_stdout=False, redirect_stderr=False, refresh_per_second=2
        )
        self._stages: dict[str, TaskID] = {}
        self._logged: dict[str, float] = {}
        self._noted: set[str] = set()

    def expect(self, stage: str, more: int) -> None:
        if not more:
            return
        if stage not in self._stages:
            self._stages[stage] = self._bars.add_task(stage, total=0)
            if self._rich.is_terminal:
                self._bars.start()
        task = self._stages[stage]
        self._bars.update(task, total=(self._bars.tasks[task].total or 0) + more)

    def advance(self, stage: str) -> None:
        self._bars.advance(self._stages[stage])
        task, now = self._bars.tasks[self._stages[stage]], time.monotonic()
        due = task.completed == task.total or now - self._logged.setdefault(stage, now) > LOG_SECONDS
        if due and not self._rich.is_terminal:
            self._logged[stage] = now
            self.say(f"{stage}: {task.completed:.0f}/{task.total:.0f} after {task.elapsed:.0f} s")

    def say(self, text: str) -> None:
        self._rich.print(text)

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self.say(text)

    def warn(self, text: str) -> None:
        self._rich.print(f"warning: {text}", style="yellow")

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()
        self._file.close()
