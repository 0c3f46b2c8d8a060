"""What a sampler and a rule can see at a query, and what they can ask of the policy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pace.profiles import as_array, finite_number, positive_integer

MAX_SAMPLES = 1024  # at one query
ABILITIES = ("samples", "guidance")


class PlanError(ValueError):
    """A sampler, rule or filter broke its contract, or cannot work with this policy. The message names its class."""


@dataclass(frozen=True)
class Prediction:
    chunk: np.ndarray
    """(L, D) absolute targets."""
    reply: Mapping[str, Any] = field(default_factory=dict)
    """What the policy answered with it, by name. It holds at least the outputs that were asked for."""

    def copy(self) -> Prediction:
        return Prediction(self.chunk.copy(), own_copy(dict(self.reply)))


Draw = Callable[[Sequence[int], Sequence[str], Mapping[str, Any] | None], list[Prediction]]
"""Asks the policy for one batch at one observation, given which of this query's chunks they are (from 0, so that
each has its own noise), the outputs that are needed with each, and any guidance."""


def outputs_among(names: Iterable[str]) -> tuple[str, ...]:
    """Return those of a `needs` or `gives` that are parts of a reply, such as "trace" and "attention"."""
    return tuple(name for name in names if name not in ABILITIES)


def own_copy(value: Any) -> Any:
    if type(value) is dict:
        return {name: own_copy(part) for name, part in value.items()}
    if hasattr(value, "detach") and hasattr(value, "clone"):  # Torch cannot deep-copy a tensor with gradients
        return value.detach().clone()
    try:
        return deepcopy(value)
    except TypeError:  # a handle, such as a camera's, which is no data
        return value


@dataclass
class Context:
    """It holds only copies and read-only views, so writing to it changes no action."""

    observation: Any
    """What the policy was given. In `interrupt`, it is the present one."""
    remaining: np.ndarray
    """(n, D): what is left of the last plan. Its first action is due at the same moment as the new chunk's first."""
    delay: int
    """How many of `remaining` will run before the new chunk takes over."""
    history: np.ndarray = field(repr=False)
    """(t, D): this episode's actions so far, read-only."""
    draw: Draw = field(repr=False)
    needed: Sequence[str] = ()
    """The policy's outputs that the rule or the sampler needs."""
    fixed_horizon: int | None = None
    """The rule's horizon, if it is known before the chunk is drawn."""
    chosen: Prediction | None = None
    index: int = 0
    """In `interrupt`: which of the chunk's actions is about to run."""
    samples: int = 0
    """Chunks drawn so far at this query."""
    notes: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.step = len(self.history)

    @cached_property
    def executed(self) -> np.ndarray:
        """(t, D): a copy of `history`."""
        return np.array(self.history).reshape(self.step, self.remaining.shape[1])

    @property
    def trace(self) -> np.ndarray:
        """(steps, L, D): the chunk's velocity at each denoising step, in the model's own units."""
        return as_array(self.output("trace"))

    def output(self, name: str) -> Any:
        """Return what the policy answered under that name, together with the chunk."""
        if name not in self.needed:
            raise PlanError(f'a rule that reads the policy\'s {name} must declare it, with needs = ("{name}",)')
        if self.chosen is None or name not in self.chosen.reply:
            raise PlanError(f"the {name} comes with a chunk that the policy has drawn, and there is none here")
        return self.chosen.reply[name]

    def sample(self, count: int) -> np.ndarray:
        """Return (count, L, D) more chunks for this observation. They have their own noise, and are counted."""
        return np.array([found.chunk for found in self._predictions(count, (), None)])

    def predict(self, count: int = 1, guidance: Mapping[str, Any] | None = None) -> list[Prediction]:
        """For samplers: draw candidates for the chunk, with whatever the rule will need of it."""
        return self._predictions(count, self.needed, guidance)

    def note(self, **values: float) -> None:
        """Keep numbers about this query. They are saved with the chunks, and drawn on the timeline."""
        self.notes |= {name: finite_number(f"the note {name}", value, -np.inf) for name, value in values.items()}

    def _predictions(self, count: int, needed: Sequence[str], guidance: Mapping[str, Any] | None) -> list[Prediction]:
        first, self.samples = self.samples, self.samples + positive_integer("the number of samples", count)
        if self.samples > MAX_SAMPLES:
            raise PlanError(f"one query may draw at most {MAX_SAMPLES} chunks, and this one asks for {self.samples}")
        return self.draw(range(first, self.samples), needed, guidance)
