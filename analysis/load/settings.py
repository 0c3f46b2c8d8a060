"""A job's settings under flat, dotted names, and how to sort things by them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from records import digest

Settings = dict[str, Any]
Item = TypeVar("Item")


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    """Return nested settings under dotted names, with lists as JSON text and without nulls."""
    flat: Settings = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{name}.")
        elif value is not None:
            flat[prefix + name] = json.dumps(value, sort_keys=True) if isinstance(value, list) else value
    return flat


def section(settings: Settings, name: str) -> Settings:
    """Return the settings under `name`, without that prefix."""
    return {key.removeprefix(f"{name}."): value for key, value in settings.items() if key.startswith(f"{name}.")}


def without(settings: Settings, *sections: str) -> Settings:
    return {name: value for name, value in settings.items() if name.partition(".")[0] not in sections}


def frozen(settings: Settings) -> Hashable:
    return frozenset(settings.items())


def split(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Return the lists of items that share a key, in order of first appearance."""
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return list(parts.values())


def varying(settings: Sequence[Settings]) -> list[str]:
    """Return the names whose values are not the same in all of `settings`."""
    return [name for name in sorted(set().union(*settings)) if len({one.get(name) for one in settings}) > 1]


def describe(settings: Settings, names: Iterable[str]) -> str:
    """Return `name=value` for each name, with a hash in place of a long value."""
    values = {name: str(settings.get(name, "none")) for name in names}
    return ", ".join(f"{name}={text if len(text) <= 64 else '#' + digest(text)}" for name, text in values.items())
