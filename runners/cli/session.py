"""One sweep, from its overrides to its summary, for the command and for Python alike."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from runners import SweepError
from runners.cli import dry_run, summary
from runners.cli.console import Console
from runners.cli.interrupts import InterruptedRunError, run_interruptibly
from runners.config.parsing import parse
from runners.errors import unknown
from runners.kinds.custom import METHODS, forget_built_policy
from runners.kinds.policies.served import known_version
from runners.plan import checks
from runners.schedule.driver import Driver

_ONE_AT_A_TIME = threading.Lock()  # a process has one simulator, one Ray and one working folder


def run_sweep(overrides: Sequence[str]) -> list[Path]:
    sweep = parse(overrides)
    if sweep.options.dry_run:
        print(dry_run.describe(sweep))
        return []
    checks.require_all(sweep)
    with closing(Console()) as console:
        driver = Driver(sweep, console)
        run_interruptibly(driver.run(lambda: console.say(summary.verdicts(sweep, driver.questions))))
    if text := summary.results(sweep, driver.folders):
        print(text)
    if driver.questions:
        print(summary.verdicts(sweep, driver.questions))
    folders = list(dict.fromkeys(driver.folders[spec] for spec in sweep.jobs if spec in driver.folders))
    if driver.failures:
        advice = "What failed was not scored. The same command tries it again."
        raise SweepError(f"{summary.failures(driver.failures)}\n{advice}", folders)
    return folders


def run_from_python(overrides: list[str], classes: dict[str, type]) -> list[Path]:
    for group, value in classes.items():
        if group not in METHODS:
            raise unknown("keyword", group, [*METHODS, "config_dir"])
        if not callable(value) or "<" in getattr(value, "__qualname__", "<"):
            raise TypeError(f"{group}= takes a class defined at the top of a module, script or cell, not {value!r}")
        is_chosen = any(text.startswith(f"{group}=") for text in overrides)  # as in "rule=custom,pace"
        choice = [] if is_chosen else [f"{group}=custom"]
        overrides = [*choice, *overrides, f"{group}._target_={value.__module__}.{value.__qualname__}"]
    with _ONE_AT_A_TIME:
        # In a notebook, any file may have changed since the last sweep.
        forget_built_policy()
        known_version.cache_clear()
        before = Path.cwd()
        try:
            return run_sweep(overrides)
        except InterruptedRunError:
            raise KeyboardInterrupt from None
        finally:
            os.chdir(before)  # with workers=0, loading a RoboTwin checkout changes it
