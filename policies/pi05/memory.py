"""π0.5's needs. Those of the host come from scripts/rehearse_pi05.py, and that of the GPU is openpi's figure."""

from __future__ import annotations

from policies.serving.memory import Memory

WEIGHT_BYTES = 6.7e9  # 3.35 billion parameters in bfloat16
GPU_BYTES = 8e9  # openpi's own figure for inference
HOST_BYTES_WITH_GPU, HOST_BYTES_WITHOUT = 13e9, 20e9


def needed(stored_bytes: int, on_gpu: bool) -> Memory:
    """Any checkpoint at full size needs the same. One too small on disk to be that needs less, in proportion."""
    size = min(2 * stored_bytes / WEIGHT_BYTES, 1)
    return Memory(size * HOST_BYTES_WITH_GPU, size * GPU_BYTES) if on_gpu else Memory(size * HOST_BYTES_WITHOUT)
