"""How the server starts π0.5. Everything is imported on use, so that a bare interpreter can say what it lacks."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from policies.serving.batching import Model

LIBRARY = "openpi"

log = logging.getLogger("policies.serve")


def open_model(arguments: argparse.Namespace) -> Model:
    from policies.pi05.layout import Checkpoint

    checkpoint = Checkpoint(arguments.checkpoint)
    checkpoint.check()
    configure_jax(arguments.memory_fraction, arguments.device)
    check_device(arguments.device)
    from policies.pi05.model import Pi05Model

    log.info("Loading %s and compiling for batches of %d.", checkpoint.folder, arguments.batch_size)
    return Pi05Model(checkpoint.folder, arguments.task, arguments.batch_size, arguments.cache_dir)


def configure_jax(memory_fraction: float | None, device: str | None) -> None:
    """Takes effect only before JAX first touches a device."""
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    if memory_fraction is None:  # JAX would reserve 75% of a card that simulators share
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    else:
        os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = str(memory_fraction)
    # Autotuning picks kernels by timing them, so two starts could round differently. Without it, XLA gives every
    # Triton matmul one small default tiling, so those go to cuBLAS, which picks a kernel from the shapes.
    flags = os.environ.get("XLA_FLAGS", "")
    if "xla_gpu_autotune_level" not in flags:  # of a flag given twice, the last counts
        os.environ["XLA_FLAGS"] = f"--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false {flags}".strip()


def check_device(wanted: str | None) -> None:
    """When CUDA fails to load, JAX only warns, and then computes on the CPU, which rounds differently."""
    import jax

    from policies.base import ServerError

    if wanted not in (None, found := jax.default_backend()):
        raise ServerError(
            f"JAX computes on the {found.upper()}, and this server was told to use the {str(wanted).upper()}. "
            f"Check the driver, JAX_PLATFORMS, and that {sys.executable} has JAX's CUDA plugin."
        )
