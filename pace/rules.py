"""What a rule is, how it explains itself, and the fixed rule."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import as_actions, positive_integer


class Rule(Protocol):
    """Chooses how much of a chunk to execute.

    A rule with state or randomness may also have `reset(seed)`, which is called before each episode.
    A rule that cannot work with every policy may have `check_first_chunk(chunk)`, which is called with each
    episode's first chunk and raises ValueError to refuse it.
    One that asks the policy for more says so in `needs`, as in `needs = ("samples", "attention")`.
    One that watches has `interrupt(context)`, which is asked before each action of a chunk but its first. If it
    returns True, the chunk's horizon ends there.
    """

    @property
    def horizon(self) -> Callable[..., int]:
        """`horizon(chunk)` or `horizon(chunk, context)`: how many of the (L, D) chunk's actions to run, from 1 to L."""
        ...


@dataclass(frozen=True)
class ArmProfile:
    """One arm's part in a decision. Speed k is that of the move from action k to action k + 1."""

    raw: np.ndarray  # (L - 1,)
    smoothed: np.ndarray  # (L - 1,)
    valleys: np.ndarray  # indices into the speeds
    scores: np.ndarray  # one per valley


@dataclass(frozen=True)
class Explanation:
    horizon: int
    arm: int | None = None
    """The arm that decided the horizon (the first on a tie), or None when it is the rule's maximum."""
    profiles: tuple[ArmProfile, ...] = ()


class FixedHorizon:
    """Always execute `horizon` actions, or the whole chunk if it is shorter."""

    def __init__(self, horizon: int) -> None:
        self.length = positive_integer("horizon", horizon)

    def horizon(self, chunk: ArrayLike) -> int:
        return min(self.length, len(as_actions(chunk)))

    def explain(self, chunk: ArrayLike) -> Explanation:
        return Explanation(self.horizon(chunk))
