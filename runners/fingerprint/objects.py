"""Digest a class that has no module of its own, as in a notebook, by its compiled code and the values that it uses."""

from __future__ import annotations

import ast
import dis
import inspect
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from textwrap import dedent
from types import CodeType, FunctionType, ModuleType
from typing import Any

from records import digest
from runners.fingerprint.modules import is_users

BOOKKEEPING = {
    *("__doc__", "__module__", "__dict__", "__weakref__", "__slotnames__", "__annotations__", "_abc_impl"),
    *("__dataclass_fields__", "__dataclass_params__", "__firstlineno__"),
}
APPENDING = {"append", "appendleft", "extend", "add"}
LOGS = (list, set, deque)
PLAIN = (bool, int, float, str, tuple, type(None))


def has_no_module(value: object) -> bool:
    name = getattr(value, "__module__", None)
    return name == "__main__" or (name in sys.modules and sys.modules[str(name)].__spec__ is None)


class ObjectFingerprint:
    def __init__(self, value: object) -> None:
        self._modules: set[str] = set()
        self._written: set[str] = set()  # logs, which running it changes
        self._seen: dict[int, tuple[int, object]] = {}  # holding each object keeps its id from being reused
        self.digest = digest(self._describe(value))
        self.modules = sorted(name for name in self._modules if is_users(name))
        """The local ones that it refers to or imports, whose files this digest does not cover."""

    def _describe(self, value: Any) -> object:
        if isinstance(value, bytes):
            return digest(value)
        if value is None or value is Ellipsis or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if isinstance(value, set | frozenset):
            return sorted(map(self._describe, value), key=repr)
        if type(value) in (tuple, list):
            return [type(value).__name__, *map(self._describe, value)]
        if isinstance(value, ModuleType):
            self._modules.add(value.__name__)
            return value.__name__
        if (inspect.isclass(value) or inspect.isroutine(value)) and not _is_defined_here(value):
            self._modules.add(module := getattr(value, "__module__", None) or "builtins")
            return f"{module}.{value.__qualname__}"
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return self._describe(self._parts(value))

    def _unwritten(self, items: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in items if name not in self._written or not isinstance(value, LOGS)]

    def _parts(self, value: Any) -> object:
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, FunctionType):
            names = sorted(set(_names(value.__code__)))
            self._modules.update(name for name in names if name in sys.modules)  # imported inside the function
            constants = tuple(None if part == value.__doc__ else part for part in value.__code__.co_consts)
            self._written.update(_written_names(value.__code__))
            used = self._unwritten((name, value.__globals__[name]) for name in names if name in value.__globals__)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__code__.replace(co_consts=constants), value.__defaults__, value.__kwdefaults__, cells, used
        if inspect.isclass(value):
            for method in filter(inspect.isfunction, vars(value).values()):
                self._written.update(_written_names(method.__code__))
            members = self._unwritten(item for item in vars(value).items() if item[0] not in BOOKKEEPING)
            return value.__name__, value.__bases__, members
        if isinstance(value, staticmethod | classmethod):
            return type(value), value.__func__
        if isinstance(value, property):
            return value.fget, value.fset
        if hasattr(value, "detach") and hasattr(value, "tolist"):  # a tensor's pickle holds its address
            return str(value.dtype), digest(repr(value.tolist()))
        parts = value.__reduce_ex__(4)
        return parts if isinstance(parts, str) else [list(x) if isinstance(x, Iterator) else x for x in parts]


def changed_attributes(cls: object) -> dict[str, Any]:
    """Return the attributes that a script has set to other values than the class's source gives.

    A worker imports the class from its file, and would otherwise run with the old values.
    """
    written: dict[str, Any] = {}
    for owner in reversed(getattr(cls, "__mro__", ())):
        if is_users(owner.__module__):
            written |= _literal_attributes(owner)
    present = {name: getattr(cls, name, None) for name in written}
    return {name: value for name, value in present.items() if type(value) in PLAIN and value != written[name]}


def _literal_attributes(cls: type) -> dict[str, Any]:
    found = {}
    with suppress(OSError, TypeError, SyntaxError):  # it has no source, as when a function made it
        for statement in getattr(ast.parse(dedent(inspect.getsource(cls))).body[0], "body", ()):
            for target in getattr(statement, "targets", None) or [getattr(statement, "target", None)]:
                with suppress(ValueError, AttributeError):  # it is no assignment of a literal to a name
                    found[target.id] = ast.literal_eval(statement.value)
    return found


def _written_names(code: CodeType) -> Iterator[str]:
    """Yield the globals and attributes that the code appends to."""
    for step, following in pairwise(dis.get_instructions(code)):
        appends = following.opname in ("LOAD_METHOD", "LOAD_ATTR") and following.argval in APPENDING
        if appends and step.opname in ("LOAD_GLOBAL", "LOAD_ATTR"):
            yield step.argval


def _is_defined_here(value: Any) -> bool:
    is_bound = not isinstance(getattr(value, "__self__", None), ModuleType | None)
    return has_no_module(value) or is_bound or isinstance(value, staticmethod | classmethod)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
