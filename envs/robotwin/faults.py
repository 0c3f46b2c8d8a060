"""Tell an error of the machine or its files from one that a seed brings about."""

from __future__ import annotations

import json
import re

import yaml

from envs.settings import SimulatorError

UNREADABLE = (FileNotFoundError, PermissionError, json.JSONDecodeError, UnicodeError, yaml.YAMLError, SyntaxError)
"""What a missing or damaged file raises. The errors of XML parsers are kinds of SyntaxError."""
NATIVE_FAULT = re.compile(r"CUDA|CUBLAS|vk::|shared object|out of memory|allocate memory|bad_alloc")


def is_machine_fault(error: BaseException | None) -> bool:
    """Return whether the error, or one that led to it, says nothing about the seed."""
    if error is None:
        return False
    if isinstance(error, (SimulatorError, OSError, ImportError, MemoryError, *UNREADABLE)):
        return True
    return bool(NATIVE_FAULT.search(str(error))) or is_machine_fault(error.__cause__ or error.__context__)
