"""RoboTwin parses its cameras' and step limits' YAML for every scene, which takes two fifths of a fast reset."""

from __future__ import annotations

from contextlib import AbstractContextManager
from copy import deepcopy
from functools import lru_cache
from typing import Any
from unittest.mock import patch

import yaml

_parse = lru_cache(maxsize=16)(yaml.load)


def remembered_yaml() -> AbstractContextManager[Any]:
    """Context manager under which a text is parsed once. Files are still read, so an edit shows."""

    def load(stream: Any, Loader: Any) -> Any:
        return deepcopy(_parse(stream.read() if hasattr(stream, "read") else stream, Loader))

    return patch.object(yaml, "load", load)
