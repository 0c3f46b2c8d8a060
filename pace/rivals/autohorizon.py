"""AutoHorizon (arXiv 2602.21445): execute as far as the actions' attention to each other keeps moving forward.

It follows third parties' copies of the authors' code, since we could not see the original.
"""

from __future__ import annotations

import numpy as np

from pace.context import Context, PlanError
from pace.profiles import as_array, finite_number

TINY = 1e-12


class AutoHorizon:
    """A row of attention has stalled if its mean key is less than `hold` past the rows before it. Rows whose entropy
    is above the `quantile` of all rows' are too diffuse to count."""

    needs = ("attention",)

    def __init__(self, hold: float = 0.3, quantile: float = 0.9) -> None:
        self.hold, self.quantile = finite_number("hold", hold), finite_number("quantile", quantile, high=1)

    def on_poses(self) -> AutoHorizon:
        return self

    def horizon(self, chunk: np.ndarray, context: Context) -> int:
        forward, backward = self.counts(_among_actions(as_array(context.output("attention")), len(chunk)))
        context.note(forward=forward, backward=backward)
        return len(chunk) if forward + backward >= len(chunk) else forward

    def counts(self, attention: np.ndarray) -> tuple[int, int]:
        """Return the forward and the backward pointer's counts for an (L, L) map from queries to keys."""
        length = len(attention)
        shares = attention / (attention.sum(axis=1, keepdims=True) + TINY)
        forward = int(self._stalls_at(shares)) + 1
        backward = int(length - 1 - self._stalls_at(shares[::-1, ::-1])) + 1
        return min(forward, length), min(max(backward, 1), length)

    def _stalls_at(self, shares: np.ndarray) -> float:
        """Return the key that the pointer has reached at the first reliable row that does not advance it."""
        pointer = np.maximum.accumulate(shares @ np.arange(len(shares)))
        entropies = -(shares * np.log(shares + TINY)).sum(axis=1)
        is_reliable = entropies <= np.quantile(entropies, self.quantile)
        stalled = np.flatnonzero(is_reliable & (np.diff(pointer, prepend=0) < self.hold))
        # Rounded, because a pointer that rests on one key would otherwise fall just short of it.
        return round(float(pointer[stalled[0] if len(stalled) else -1]), 9)


def _among_actions(attention: np.ndarray, length: int) -> np.ndarray:
    """Average any leading axes, such as layers and heads, and keep the last keys, which are the actions."""
    if attention.ndim < 2 or attention.shape[-2] != length or attention.shape[-1] < length:
        raise PlanError(
            f"the attention has shape {attention.shape}. AutoHorizon needs (..., {length}, keys): a row for each "
            f"action, with the {length} actions as its last keys"
        )
    if not np.isfinite(attention).all() or attention.min() < 0:
        raise PlanError("AutoHorizon needs the attention after the softmax, and this holds negative or missing values")
    return attention[..., -length:].reshape(-1, length, length).mean(axis=0)
