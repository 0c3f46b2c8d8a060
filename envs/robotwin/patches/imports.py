"""RoboTwin imports Open3D only to save point clouds, and toppra imports pyplot only to debug. They cost seconds."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

RARELY_USED = ("open3d", "matplotlib.pyplot")


class _LoadedOnUse(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


@contextmanager
def loaded_on_use() -> Iterator[None]:
    """Context manager for importing the simulator. Whatever imports these modules afterwards gets the real ones."""
    stand_ins = [_LoadedOnUse(name) for name in RARELY_USED]
    for stand_in in stand_ins:
        sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        yield
    finally:
        for stand_in in stand_ins:
            stand_in.withdraw()
