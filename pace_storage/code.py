"""Digests of what Python code does, which ignore how it is commented and laid out."""

from __future__ import annotations

import ast
import hashlib
import warnings
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

IGNORED_FIELDS = ("kind", "type_comment", "type_ignores")


@lru_cache(maxsize=1024)
def code_digest(source: bytes) -> str:
    """Return the SHA-256 of the syntax tree without its docstrings. It is the same on Python 3.10 to 3.13.

    A file that does not parse is hashed as it is.
    """
    nodes = [repr(_flat(node)) for node in syntax_nodes(source)]
    return hashlib.sha256("\n".join(nodes).encode() or source).hexdigest()


@lru_cache(maxsize=8)  # a file is hashed, and then searched for its imports
def syntax_nodes(source: bytes) -> Sequence[ast.AST]:
    """List the nodes breadth first, without docstrings. A file that does not parse has none."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as those about escapes, which are for the file's author
            nodes: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError):
        return ()
    for node in nodes:  # which grows as it goes
        if isinstance(node, ast.JoinedStr):
            node.values = _joined(node.values)
        for name in node._fields:
            if isinstance(value := getattr(node, name, None), ast.AST):
                nodes.append(value)
            elif isinstance(value, list):
                value[:] = [child for child in value if not _is_docstring(child)]
                nodes += [child for child in value if isinstance(child, ast.AST)]
    return nodes


def _flat(node: ast.AST) -> tuple[str, list[tuple[str, object]]]:
    """Describe one node. Empty fields are left out, because each version of Python adds some."""
    fields = [(name, value) for name, value in ast.iter_fields(node) if name not in IGNORED_FIELDS]
    return type(node).__name__, [(name, _shape(value)) for name, value in fields if value not in (None, [])]


def _shape(value: object) -> object:
    if isinstance(value, list):
        return [_shape(item) for item in value]
    return "node" if isinstance(value, ast.AST) else ascii(value)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _joined(parts: list[ast.expr]) -> list[ast.expr]:
    """Merge the neighbouring texts of an f-string, which some releases of Python 3.12 split or leave empty."""
    merged: list[ast.expr] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, ast.Constant)):
        if not is_text:
            merged += run
        elif text := "".join(map(ast.literal_eval, run)):
            merged.append(ast.Constant(text))
    return merged
