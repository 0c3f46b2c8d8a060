"""What the commands share: their arguments, and errors in one line."""

from __future__ import annotations

import argparse
import importlib.util
import os
import select
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from runners import SweepError
from runners.cli.interrupts import InterruptedRunError
from runners.paths import CONFIGS, HOME

PACKAGES = ("envs", "pace", "pace_actions", "pace_storage", "policies", "records")


def run_command(
    name: str, description: str | None, command: Callable[[list[str]], int], argv: Sequence[str] | None
) -> int:
    """Run a command that takes a sweep's options."""
    parser = argparse.ArgumentParser(
        f"python -m runners.{name}",
        description=description,
        epilog=_options(),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    add_overrides(parser)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over lists, range() and glob()")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print each job's config, and run nothing")
    parser.add_argument("-p", "--package", default="", metavar="KEY", help="with --cfg, print only this part")
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)  # --cfg always resolves
    arguments = parser.parse_intermixed_args(argv)
    overrides = overrides_of(arguments)
    return guarded(lambda: _print_configs(overrides, arguments.package) if arguments.cfg else command(overrides))


def add_overrides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="NAME=VALUE", help="in Hydra's syntax")
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="more configs, as in DIR/rule/mine.yaml")


def overrides_of(arguments: argparse.Namespace) -> list[str]:
    return [*arguments.overrides, *([f"--config-dir={arguments.config_dir}"] if arguments.config_dir else [])]


def guarded(command: Callable[[], int]) -> int:
    """Return the command's exit status. It must import our other packages itself, once they are known to be ours."""
    try:
        check_installation()
    except ImportError as error:
        return fail(str(error))
    from records import RecordError
    from runners.errors import SETUP_ERRORS, ClusterError, UsageError

    try:
        status = command()
        sys.stdout.flush()
        return status
    except (UsageError, RecordError, *SETUP_ERRORS) as error:
        return fail(str(error))
    except SweepError as error:
        print(error, file=sys.stderr)
        return 1
    except (ClusterError, OSError) as error:
        if isinstance(error, BrokenPipeError) and _output_is_closed():  # as under `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            return 128 + signal.SIGPIPE
        return fail(f"{error}. Finished work is saved, and the same command carries on.", 1)
    except (InterruptedRunError, KeyboardInterrupt) as stop:
        print("Interrupted. Finished work is saved, and the same command carries on.", file=sys.stderr)
        return getattr(stop, "status", 130)


def check_installation() -> None:
    """Raise ImportError if one of our packages is shadowed, or the harness's libraries are missing."""
    for package in PACKAGES:
        if folder := _shadow_of(package):
            raise ImportError(
                f"{folder} shadows pace-bench's own `{package}` package. Start from another folder, "
                "and name a RoboTwin checkout with robotwin.root=DIR."
            )
    from pace.extras import require

    require("harness", "hydra", "pydantic", "ray", "rich")


def fail(message: str, status: int = 2) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status


def _output_is_closed() -> bool:
    """A socket can break too, and that is an error to report."""
    poll = select.poll()
    poll.register(1, select.POLLERR)
    return bool(poll.poll(0))


def _shadow_of(package: str) -> Path | None:
    """Some of ours are namespace packages, which a user's folder joins, and then hides module by module."""
    spec, ours = importlib.util.find_spec(package), {path.stem for path in (HOME / package).glob("[!_]*")}
    for folder in (Path(name).resolve() for name in (spec and spec.submodule_search_locations) or ()):
        if folder == HOME / package:
            return None
        if (spec and spec.origin) or ours & {path.stem for path in folder.glob("*.py")}:
            return folder
    return Path(spec.origin) if spec and spec.origin else None


def _print_configs(overrides: list[str], key: str) -> int:
    from runners.config.grid import as_yaml

    print(as_yaml(overrides, key), end="")
    return 0


def _options() -> str:
    groups = {folder.name: sorted(path.stem for path in folder.glob("*.yaml")) for folder in sorted(CONFIGS.iterdir())}
    lines = [
        f"  {group}={', '.join(names if len(names) < 20 else [*names[:3], '...'])}"
        for group, names in groups.items()
        if names
    ]
    defaults = (CONFIGS / "config.yaml").read_text(encoding="utf-8").partition("\n\n")[2]
    return (
        "configs:\n" + "\n".join(lines) + f"\n\noptions, which a setup may change (docs/sweeps.md has all):\n{defaults}"
    )
