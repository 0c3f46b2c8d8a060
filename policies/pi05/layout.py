"""One π0.5 checkpoint on disk, in the layout of the PACE authors' release."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pace_actions import JOINTS
from policies.actions import Statistics, are_absolute, check_training_data
from policies.base import PolicyError

PARAMS = "params"
ASSETS, NORM_STATS = "assets", "norm_stats.json"
AUTHORS_NORM_STATS = f"{ASSETS}/robotwin/{NORM_STATS}"
TOKENIZER = "tokenizer.model"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @property
    def params(self) -> Path:
        return self.folder / PARAMS

    @property
    def norm_stats(self) -> Path:
        names = [path.relative_to(self.folder).as_posix() for path in self.folder.glob(f"{ASSETS}/**/*")]
        return self.folder / find_norm_stats(str(self.folder), names)

    @property
    def tokenizer(self) -> Path | None:
        """Its own, or else the one it shares with the checkpoints beside it."""
        candidates = (self.folder / TOKENIZER, self.folder.absolute().parent / TOKENIZER)
        return next((path for path in candidates if path.is_file()), None)

    def check(self) -> None:
        if not self.folder.is_dir():
            raise PolicyError(f"The checkpoint folder {self.folder} does not exist.")
        if not any(path.is_file() for path in self.params.rglob("[!.]*")):
            raise PolicyError(f"{self.folder} has no weights: expected JAX (Orbax) files in {PARAMS}/.")
        check_norm_stats(str(self.folder), self.norm_stats)


def find_norm_stats(source: str, names: Iterable[str]) -> str:
    """Choose among a checkpoint's files. RoboTwin's training saves norm stats under the data set's name."""
    found = sorted(name for name in names if name.startswith(f"{ASSETS}/") and name.endswith(f"/{NORM_STATS}"))
    found = [name for name in found if "/." not in name]
    if AUTHORS_NORM_STATS in found:
        return AUTHORS_NORM_STATS
    if not found:
        raise PolicyError(f"{source} has no norm stats: expected {ASSETS}/NAME/{NORM_STATS}.")
    if len(found) > 1:
        raise PolicyError(
            f"{source} has several norm stats ({', '.join(found)}). Copy those that it was trained with to "
            f"{AUTHORS_NORM_STATS}."
        )
    return found[0]


def check_norm_stats(source: str, path: Path) -> None:
    """Raise PolicyError unless they are whole, and are those of the authors' kind of model on this robot."""
    states, actions = _statistics(path, "state"), _statistics(path, "actions")
    check_training_data(source, actions, states, relative=True)
    if are_absolute(actions, states):
        raise PolicyError(
            f"{source} learned absolute joint targets, and policy=pi05 adds the state to its actions. "
            "Serve it with openpi, and use policy=openpi."
        )


def _statistics(path: Path, name: str) -> Statistics:
    """openpi skips normalising the state if its statistics are absent, and says nothing."""
    keys = "mean", "std", "q01", "q99"
    try:
        stored = json.loads(path.read_bytes())["norm_stats"][name]
        table = np.array([stored[key] for key in keys], dtype=float)
        if table.ndim == 2 and table.shape[1] >= JOINTS.width and np.isfinite(table).all():
            return dict(zip(keys, table[:, : JOINTS.width], strict=True))
    except (ValueError, KeyError, TypeError):
        pass
    raise PolicyError(
        f"{path} lacks norm stats for {name!r}: expected mean, std, q01 and q99, each of {JOINTS.width} finite numbers."
    )
