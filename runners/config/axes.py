"""Read overrides, from the command line or from an experiment's file, as the axes of a grid."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException

from runners.config.sources import GROUPS, PARSER, Sources, read_yaml
from runners.errors import UsageError, unknown

PATHS = (
    "experiment",
    "results_dir",
    "reuse",
    "cache_dir",
    "robotwin.root",
    "scenes.file",
    "calibration.demos",
    "calibration.file",
    "policy.checkpoints",
    "policy.folder",
    "policy.python",
)
TEXTS = ("calibration.key", "calibration.arms", "calibration.task")  # a comma in these is part of the value
MAX_POINTS = 1000  # for one task


@dataclass(frozen=True)
class Axis:
    values: list[str]
    """In Hydra's syntax."""
    is_added: bool
    """Whether it was written with a `+`."""
    line: str | None = None
    """The line of an experiment's `runs` that it stands in."""


Axes = dict[str, Axis]


def read_axes(arguments: Sequence[str], sources: Sources) -> Axes:
    """Hydra would keep the later of two values for one key, and drop the other without a word."""
    axes: Axes = {}
    for argument in arguments:
        key, axis = _axis(argument, sources)
        if axes.setdefault(key, axis).values != axis.values:
            both = ",".join([*axes[key].values, *axis.values])
            raise UsageError(f"{key} is given twice; keep one, or sweep them with {key}={both}")
        axes[key] = axis
    return axes


def latest(*overrides: str) -> list[str]:
    """Keep the last value of each option, for a caller that means later ones to replace earlier ones."""
    return list({text.partition("=")[0].lstrip("+"): text for text in overrides}.values())


def experiment_runs(name: str, sources: Sources) -> list[Axes]:
    """Return an experiment's sweeps: one for each line of `runs`, with whatever else its file sets.

    A line replaces what Hydra's sweeper says, and that replaces the file's other keys.
    """
    config = dict(read_yaml(Path(name).expanduser()) if _is_file(name) else sources.config("experiment", name))
    if not config:
        raise UsageError(f"the experiment {name} is empty")
    try:
        lines = _lines(config.pop("runs", [""]))
        sweeper = config.pop("hydra", {}).get("sweeper", {}).get("params", {})
        swept = [f"{key}={value if isinstance(value, str) else _literal(value)}" for key, value in sweeper.items()]
        choices = [item for entry in config.pop("defaults", []) if entry != "_self_" for item in entry.items()]
        keys = [f"{key.removeprefix('override ').lstrip('/')}={value}" for key, value in choices]
        keys += _overrides(config, "")
        runs = [_words(line) for line in lines]
    except (AttributeError, TypeError, ValueError):
        raise UsageError(
            f"in the experiment {name}, `runs` lists lines of overrides, `defaults` lists `override /GROUP: NAME`, "
            "and the other keys are options; see docs/sweeps.md"
        ) from None
    if not runs:
        raise UsageError(f"the experiment {name} has no runs")
    shared = _each_once(keys, name, sources) | _each_once(swept, name, sources)
    sweeps = []
    for words in runs:
        own = _each_once(words, name, sources)
        sweeps.append(shared | {key: replace(axis, line=" ".join(words)) for key, axis in own.items()})
    return sweeps


def _each_once(arguments: Sequence[str], experiment: str, sources: Sources) -> Axes:
    axes: Axes = {}
    written: dict[str, str] = {}
    for argument in arguments:
        key, axis = _axis(argument, sources)
        if key == "experiment":
            raise UsageError(
                f"the experiment {experiment} names another; take that out, and either copy its lines into `runs` "
                f"or pass experiment={','.join(axis.values)} in its place, and its other keys as options"
            )
        if key in axes:
            raise UsageError(
                f"the experiment {experiment} gives {key} twice, as {written[key]} and {argument}; "
                "keep one, or give each sweep its own `- ` line under `runs:`"
            )
        axes[key], written[key] = axis, argument
    return axes


def _axis(argument: str, sources: Sources) -> tuple[str, Axis]:
    try:
        (override,) = PARSER.parse_overrides([_quoted(argument)])
    except HydraException:
        raise UsageError(
            f"cannot read {argument!r}: write NAME=VALUE, and quote a value with unusual characters "
            "for Hydra as well as for the shell, as in policy.checkpoint='\"run (7)\"'"
        ) from None
    key = override.key_or_group
    if override.is_delete() or override.package or key.startswith(("hydra", "task.", "setup.")):
        raise UsageError(f"{argument!r} cannot be set; `--help` lists the options")
    if key == "episodes" and override.is_sweep_override():
        raise UsageError(
            f"{argument!r} cannot be swept: episodes is one number, of how many to run from episode 0, as in "
            "episodes=120. A larger number later extends the same jobs"
        )
    if not (values := _values(override, sources)):
        raise UsageError(f"{argument!r} selects nothing")
    return key, Axis(values, override.is_add() or override.is_force_add())


def _lines(runs: str | list[str]) -> list[str]:
    """`runs` is a list, or a block of text. YAML leaves a block's comments in."""
    if isinstance(runs, str):
        return [line for line in runs.splitlines() if not re.fullmatch(r"\s*(#.*)?", line)]
    if not isinstance(runs, list) or not all(isinstance(line, str) for line in runs):
        raise TypeError
    return runs


def _words(line: str) -> list[str]:
    """Split at spaces outside quotes. Quotes around a whole override were for the shell, and others are Hydra's."""
    words: list[str] = []
    for part in line.splitlines():
        lexer = shlex.shlex(part, posix=False)
        lexer.whitespace_split, lexer.commenters = True, ""
        for word in lexer:
            if words and (words[-1].count('"') % 2 or words[-1].count("'") % 2):
                words[-1] += f" {word}"
            elif word.startswith("#"):
                break
            elif word not in ("-m", "--multirun"):
                words.append(word[1:-1] if word[0] in "'\"" else word)
    return words


def _overrides(config: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, value in config.items():
        if isinstance(value, dict):
            yield from _overrides(value, f"{prefix}{name}.")
        elif prefix + name in GROUPS:
            yield f"{name}={','.join(value) if isinstance(value, list) else value}"
        else:
            yield f"+{prefix}{name}={_literal(value)}"


def _literal(value: object) -> str:
    """Write a YAML value in Hydra's syntax, which differs from JSON in its escapes, its keys and `inf`."""
    if isinstance(value, str):
        return QuotedString(value, Quote.double).with_quotes()
    if isinstance(value, list):
        return f"[{','.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{_literal(item)}" for name, item in value.items()) + "}"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def _is_file(experiment: str) -> bool:
    return "/" in experiment or experiment.endswith((".yaml", ".yml"))


def _quoted(argument: str) -> str:
    """Take a path or a text as typed. Hydra would refuse `~/runs` or `résultats`, and read `2026_01` as a number."""
    key, _, value = argument.partition("=")
    is_one_path = key in PATHS and "," not in value and not value.startswith(("glob(", "["))
    if not (is_one_path or key in TEXTS) or value in ("", "null") or value[0] in "'\"":
        return argument
    return f"{key}={QuotedString(value, Quote.single).with_quotes()}"


def _values(override: Override, sources: Sources) -> list[str]:
    key = override.key_or_group
    if isinstance(pattern := override.value(), Glob):
        if key not in GROUPS:
            raise UsageError(f"glob() chooses among configs, and {key} is none of {', '.join(GROUPS)}")
        return [name for name in pattern.filter(sources.choices(key)) if name != "custom"]
    if not override.is_sweep_override():
        values = [override.get_value_element_as_str()]
    elif override.is_discrete_sweep():
        values = [value for value, _ in zip(override.sweep_string_iterator(), range(MAX_POINTS + 1), strict=False)]
    else:
        raise UsageError(f"{key} needs a list or a range(), not an interval")
    if key in GROUPS:
        choices = sources.choices(key)
        values = ["none" if value == "null" and "none" in choices else value.strip("'\"") for value in values]
        for value in values:
            may_be_users = _is_file(value) if key == "experiment" else key == "task" and value.isidentifier()
            if value not in choices and not may_be_users:
                raise unknown(key, value, choices)
    return values
