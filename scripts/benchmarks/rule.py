"""Time PACE's choice of a horizon."""

from __future__ import annotations

import time

import numpy as np

from pace import Pace


def measure(chunks: int = 2000) -> dict[str, float]:
    rule, walks = Pace(0.05), np.random.default_rng(0).normal(0, 0.01, (chunks, 50, 14)).cumsum(axis=1)
    start = time.process_time()
    for chunk in walks:
        rule.horizon(chunk)
    return {"pace_ms_per_chunk": round(1000 * (time.process_time() - start) / chunks, 3)}
