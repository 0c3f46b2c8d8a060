"""One episode as a file has it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pace.profiles import ALOHA_GRIPPERS

MAX_VALUES = 50_000_000  # in one file: 20 hours of 14 joints at 50 Hz
EPISODE = re.compile(r"(episode|demo|demonstration|trajectory)([ _]?(index|id|number))?")
_INDEX = r"(frame|step|index|time|timestamp|timestep|t)([ _]?(index|id|\(?m?s\)?))?"
COUNTER = re.compile(rf"{EPISODE.pattern}|{_INDEX}|notes?|comments?|unnamed: 0|")


@dataclass(frozen=True)
class Table:
    values: np.ndarray  # (T, D)
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.dtype.kind not in "iuf":
            raise ValueError(
                f"joints are a (frames, columns) array of numbers, not {self.values.shape} {self.values.dtype}"
            )

    def counters(self) -> list[int]:
        """Return the columns whose names say that they hold times, indices or notes."""
        return [column for column, name in enumerate(self.names) if COUNTER.fullmatch(name)]

    def out_of_order(self, joints: list[int]) -> bool:
        """Say whether the names of these 14 columns put the grippers or the joints elsewhere than ALOHA does."""
        names = [self.names[column] for column in joints] if self.names else []
        grippers = tuple(index for index, name in enumerate(names) if "grip" in name)
        numbered = [found.groups() for name in names if (found := re.fullmatch(r"(.*?)(\d+)\]?", name))]
        falling = any(a[0] == b[0] and int(a[1]) > int(b[1]) for a, b in pairwise(numbered))
        return falling or grippers not in ((), ALOHA_GRIPPERS)

    def legend(self) -> str:
        return (
            f" ({', '.join(f'{column} {name}' for column, name in enumerate(self.names[:60]))})" if self.names else ""
        )


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise ValueError(
            f"it holds {values:,} values, above the limit of {MAX_VALUES:,} a file; is the key that of joints?"
        )


def episodes_of(values: np.ndarray, episode: np.ndarray) -> list[np.ndarray]:
    """Part the rows by episode, keeping their order within each."""
    order = np.argsort(episode, kind="stable")
    return np.split(values[order], np.flatnonzero(episode[order][1:] != episode[order][:-1]) + 1)
