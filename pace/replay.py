"""Run a rule over saved chunks, with no simulator."""

from __future__ import annotations

import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pace.demonstrations.table import check_size
from pace.executor import Executor, reset_with_seed
from pace.profiles import as_actions
from pace.rules import Rule
from pace.units import UnitsCheck

READ = ("chunks.npy", "horizons.npy")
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


def replay(
    path: str | Path, make_rule: Callable[[], Rule], check_units: UnitsCheck | None = None
) -> Iterator[Decision]:
    """`path` is a job saved with `save_chunks`, a folder of jobs, or an .npz or .npy of (Q, L, D) chunks.

    Each file is an episode, and gets a new rule as it does in a sweep.
    """
    path = Path(path)
    files = [path] if path.is_file() else sorted(path.rglob("chunks/*.npz")) or sorted(path.glob("*.np[yz]"))
    if not files:
        raise ValueError(f"{path} holds no saved chunks; run the sweep with save_chunks=true")
    for episode, file in enumerate(files):
        executor = Executor(make_rule())
        executor.reset(episode)
        # A twin explains, so that a rule with state sees each chunk once.
        twin: Any = make_rule() if hasattr(executor.rule, "explain") else None
        reset_with_seed(twin, episode)
        try:
            for query, (chunk, recorded) in enumerate(zip(*_load(file), strict=True)):
                horizon = len(executor.plan(chunk))
                if check_units:
                    check_units(chunk, len(executor.executed) - horizon)
                explained = twin and twin.explain(as_actions(chunk))
                arm = explained.arm if explained and explained.horizon == horizon else None
                yield Decision(str(file), query, horizon, arm, recorded)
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
                check_size(sum(part.file_size for part in stored.zip.infolist() if part.filename in READ) // 8)
                chunks, recorded = stored["chunks"], stored.get("horizons")
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        raise ValueError("it is truncated, too large, or has no array of `chunks`") from None
    if chunks.ndim != 3 or not len(chunks):
        raise ValueError(f"chunks have shape (queries, steps, columns), not {chunks.shape}")
    return chunks, [None] * len(chunks) if recorded is None else recorded.tolist()
