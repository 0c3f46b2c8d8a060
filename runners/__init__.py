"""Plan jobs, roll out their episodes and schedule them on Ray. docs/architecture.md is the map."""

from __future__ import annotations

from pathlib import Path


class SweepError(RuntimeError):
    """Part of a sweep failed, and was not scored. `folders` holds its jobs, with whatever they did finish."""

    def __init__(self, message: str, folders: list[Path]) -> None:
        super().__init__(message)
        self.folders = folders


def run(*overrides: str, config_dir: str | Path | None = None, **classes: type) -> list[Path]:
    """Run a sweep as `python -m runners.sweep` does, and return its jobs' folders.

    `rule=MyRule` stands for `rule=custom` with that class as its `_target_`, and likewise for `sampler`, `filter`,
    `disturbance` and `policy`. A wrong command or setup raises before any work starts, and a failure raises
    `SweepError`.
    """
    from runners.cli.command import check_installation

    check_installation()
    from runners.cli.session import run_from_python

    return run_from_python([*overrides, *([f"--config-dir={config_dir}"] if config_dir else [])], classes)
