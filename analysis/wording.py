"""Small pieces of English for labels and generated sentences."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

MEAN = "mean"
"""The task of a row that averages over tasks."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    """Return "a, b and c", or the first few and how many more there are."""
    shown = list(dict.fromkeys(names))
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} more"]
    return joined(", ".join(shown[:-1]), *shown[-1:], by=" and ")


def joined(*parts: str, by: str = " ") -> str:
    """Join the parts that are not empty."""
    return by.join(part for part in parts if part)


def marked(label: str, *marks: str) -> str:
    """Return the label with any marks after it in parentheses."""
    return f"{label} ({joined(*marks, by=', ')})" if any(marks) else label


def over(tasks: Sequence[str]) -> str:
    return f"on {tasks[0]}" if len(tasks) == 1 else f"over {len(tasks)} tasks"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Put a space for each line break or control character."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)
