"""Wherever `nvidia-smi` works, importing SAPIEN lists glvnd's two folders, and crashes if one is absent."""

from __future__ import annotations

import importlib
import os
from functools import cache
from types import ModuleType
from typing import Any
from unittest.mock import patch

EGL_FOLDERS = ("/usr/share/glvnd/egl_vendor.d", "/etc/glvnd/egl_vendor.d")


@cache
def import_sapien() -> ModuleType:
    """Import SAPIEN as if an absent folder were empty. It then falls back on its own description of the driver."""
    list_folder = os.listdir

    def list_if_present(path: Any = None) -> list[str]:
        try:
            return list_folder(path)
        except FileNotFoundError:
            if path not in EGL_FOLDERS:
                raise
            return []

    with patch.object(os, "listdir", list_if_present):
        return importlib.import_module("sapien")
