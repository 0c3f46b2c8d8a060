"""What one policy server needs."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Memory:
    """In bytes, and 0 where it is not known."""

    host: float = 0
    gpu: float = 0
