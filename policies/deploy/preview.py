"""Learn all the actions that a running `eval` is about to take, by letting a copy of the process run on.

`eval` may pad, reorder or convert each action just before it takes it, so no array need hold them. The copy keeps no
file or connection and can open none, so nothing that it does reaches a server, a log or a GPU. It sees no new frame.
Whoever uses a preview must check it against the actions that `eval` really takes.
"""

from __future__ import annotations

import builtins
import io
import json
import os
import random
import resource
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from policies.deploy.chunks import MAX_ROWS

SECONDS = 20
"""The copy has none of the process's other threads, so a call that waits for one of them never returns."""


@dataclass
class _Copy:
    pipe: int
    actions: list[np.ndarray] = field(default_factory=list)


@dataclass(frozen=True)
class Preview:
    actions: np.ndarray | None
    """None if the copy gave no answer at all."""
    error: str = ""
    """What stopped the copy before `eval` returned."""


_copy: _Copy | None = None


def is_the_copy() -> bool:
    return _copy is not None


def split() -> Preview | None:
    """Make the copy, which returns at once. The original returns what the copy found."""
    global _copy
    reading, writing = os.pipe()
    python_state = random.getstate()
    try:
        with warnings.catch_warnings():  # JAX warns of the threads
            warnings.simplefilter("ignore")
            process = os.fork()
    except OSError:  # the machine will not promise the memory
        process = None
    if process == 0:
        _copy = _Copy(writing)
        random.setstate(python_state)  # which Python seeds anew in a copy
        _isolate(writing)
        return None
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        sent = pipe.read()
    if process:
        with suppress(ChildProcessError):  # Ray may have collected it
            os.waitpid(process, 0)
    if not sent:
        return Preview(None, "it did not finish")
    found = json.loads(sent)
    return Preview(np.array(found["actions"]), found["error"])


def note(action: np.ndarray | None) -> None:
    """For the copy to call with each action."""
    assert _copy is not None
    if action is None or len(_copy.actions) == MAX_ROWS:
        os._exit(1)
    _copy.actions.append(action)


@contextmanager
def ending_the_copy() -> Iterator[None]:
    """Context manager for the `eval`. A copy never leaves it, and sends the actions that it has noted."""
    error = ""
    try:
        yield
    except Exception as raised:
        error = f"{type(raised).__name__}: {raised}"
        raise
    finally:
        if _copy is not None:
            try:
                found = json.dumps({"actions": np.array(_copy.actions).tolist(), "error": error})
                with io.BufferedWriter(io.FileIO(_copy.pipe, "w")) as pipe:
                    pipe.write(found.encode())
            finally:
                os._exit(0)


def _open_nothing(file: Any, mode: str = "r", *_: object, **__: object) -> io.IOBase:
    """A log is written into memory."""
    if "r" in mode:
        raise OSError(f"it cannot read {file}")
    return io.BytesIO() if "b" in mode else io.StringIO()


def _isolate(pipe: int) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(SECONDS)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in [int(path.name) for path in Path("/proc/self/fd").iterdir()]:
        if descriptor != pipe:
            os.dup2(nowhere, descriptor)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
    builtins.open = io.open = _open_nothing  # type: ignore[assignment]
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
