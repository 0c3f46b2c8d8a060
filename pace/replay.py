"""Run a rule over saved chunks, with no simulator."""

from __future__ import annotations

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pace.demonstrations.table import check_size
from pace.executor import Executor
from pace.rules import Rule

CAVEAT = "Replay predicts horizons, not success: under another rule the policy would have seen other states."


@dataclass(frozen=True)
class Decision:
    file: str
    query: int
    horizon: int
    arm: int | None
    """The arm that decided, where the rule says."""
    recorded: int | None
    """The horizon of the run that saved the chunk."""


def replay(path: str | Path, rule: Rule) -> Iterator[Decision]:
    """`path` is a job saved with `save_chunks`, a folder of jobs, or an .npz or .npy of (Q, L, D) chunks."""
    path, executor = Path(path), Executor(rule)
    files = [path] if path.is_file() else sorted(path.rglob("chunks/*.npz")) or sorted(path.glob("*.np[yz]"))
    if not files:
        raise ValueError(f"{path} holds no saved chunks; run the sweep with save_chunks=true")
    for episode, file in enumerate(files):
        executor.reset(episode)
        try:
            for query, (chunk, recorded) in enumerate(zip(*_load(file), strict=True)):
                explained = rule.explain(chunk) if hasattr(rule, "explain") else None
                horizon = explained.horizon if explained else len(executor.plan(chunk))
                yield Decision(str(file), query, horizon, explained and explained.arm, recorded)
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None


def summarise(decisions: list[Decision]) -> dict[str, Any]:
    compared = [decision.horizon == decision.recorded for decision in decisions if decision.recorded is not None]
    arms = Counter("no arm" if decision.arm is None else f"arm {decision.arm}" for decision in decisions)
    return {
        "chunks": len(decisions),
        "mean_horizon": float(np.mean([decision.horizon for decision in decisions])),
        "decided_by": dict(sorted(arms.items())),
        "same_as_recorded": sum(compared) if compared else None,
    }


def _load(file: Path) -> tuple[np.ndarray, list[Any]]:
    try:
        stored = np.load(file, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            chunks, recorded = stored[None] if stored.ndim == 2 else stored, None
        else:
            with stored:
                check_size(stored.zip.getinfo("chunks.npy").file_size // 8)
                chunks, recorded = stored["chunks"], stored.get("horizons")
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        raise ValueError("it is truncated, too large, or has no array of `chunks`") from None
    if chunks.ndim != 3 or not len(chunks):
        raise ValueError(f"chunks have shape (queries, steps, columns), not {chunks.shape}")
    return chunks, [None] * len(chunks) if recorded is None else recorded.tolist()
