"""RoboTwin, SAPIEN and the denoiser print as they go, from Python and from native code."""

from __future__ import annotations

import io
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout


@contextmanager
def muted() -> Iterator[io.StringIO]:
    """Keep this process's output off the console. Afterwards, the yielded buffer holds it."""
    text = io.StringIO()
    sys.stdout.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with tempfile.TemporaryFile() as native, redirect_stdout(text), redirect_stderr(text), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            for descriptor in saved:
                os.dup2(native.fileno(), descriptor)
            yield text
        finally:
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)
            native.seek(0)
            text.write(native.read().decode(errors="replace"))
