"""Find the chunk that a policy is about to run among its own values."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

MAX_ROWS = 2000  # more than any task has steps


def as_numbers(value: Any) -> np.ndarray | None:
    """Return a copy of an array, a tensor or a sequence of them. Anything else gives None, as a large one does."""
    try:
        if isinstance(value, list | tuple | deque):
            if not 0 < len(value) <= MAX_ROWS:
                return None
            parts = [part if isinstance(part, int | float) else as_numbers(part) for part in value]
            return None if any(part is None for part in parts) else np.array(parts)
        if not hasattr(type(value), "__array__") or np.prod(value.shape) > 32 * MAX_ROWS:
            return None
        if hasattr(type(value), "detach"):
            value = value.detach().cpu()
            value = value.float() if value.element_size() < 4 else value  # NumPy has no bfloat16
        found = np.asarray(value).copy()
    except (AttributeError, TypeError, ValueError, RuntimeError):
        return None
    return found if found.dtype.kind in "fiu" else None


def arrays_of_actions(value: Any, width: int) -> Iterator[np.ndarray]:
    """Yield each way to read `value` as (n, width). If it is a mapping or a tuple, do so for its parts."""
    found = as_numbers(value)
    if found is None:
        parts = value.values() if isinstance(value, Mapping) else value if isinstance(value, tuple) else ()
        numbers = [as_numbers(part) for part in parts]
    else:
        numbers = [found]
    for array in numbers:
        if array is not None and array.ndim and array.size and array.shape[-1] % width == 0:
            yield array.reshape(-1, width)
        if array is not None and array.ndim > 1 and array.shape[-1] > width:  # a model's columns, of which some pad
            yield array[..., :width].reshape(-1, width)


def is_same(action: np.ndarray, row: np.ndarray) -> bool:
    return np.array_equal(action, row, equal_nan=True)


def chunk_starting_with(action: np.ndarray, values: Iterable[Any]) -> np.ndarray:
    """Return the longest array of actions among `values` that begins with `action`, or else that action alone."""
    chunk = action[None]
    for value in values:
        for rows in arrays_of_actions(value, len(action)):
            rows = rows.astype(np.float32) if action.dtype == np.float32 else rows
            if len(rows) > len(chunk) and is_same(action, rows[0]):
                chunk = rows
    return chunk
