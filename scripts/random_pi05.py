"""Save π0.5's real architecture with random float32 weights, in the authors' layout. Run with openpi's interpreter.

random_pi05.py CHECKPOINT SEED
"""

from __future__ import annotations

import io
import sys
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
import sentencepiece
from flax import nnx
from openpi.models.pi0_config import Pi0Config
from openpi.shared import normalize

VOCABULARY = 500
GRIPPERS = [6, 13]


def parameter_shapes() -> dict[str, Any]:
    config = Pi0Config(pi05=True, action_horizon=50)
    return nnx.state(nnx.eval_shape(config.create, jax.random.key(0))).to_pure_dict()


def random_weights(seed: int, spread: float, scratch: Path | None = None) -> dict[str, Any]:
    """No tensor is zero: openpi's zero-initialised gates would cut off images and prompt.

    They lie in files under `scratch`, because saving them takes as much memory again.
    """
    rng = np.random.default_rng(seed)

    def draw(leaf: Any) -> jax.Array:
        with tempfile.TemporaryFile(dir=scratch) as file:
            values = np.memmap(file, np.float32, "w+", shape=leaf.shape)
        rng.standard_normal(dtype=np.float32, out=values)
        np.multiply(values, spread, out=values)
        return jax.device_put(np.asarray(values), may_alias=True)

    return jax.tree.map(draw, parameter_shapes())


def save(checkpoint: Path, weights: dict[str, Any], reach: float) -> None:
    """A normalised action of ±1 moves a joint by `reach` radians, and keeps the grippers open."""

    def around(centre: np.ndarray, radius: np.ndarray) -> Any:
        return normalize.NormStats(centre, radius, q01=centre - radius, q99=centre + radius)

    with ocp.Checkpointer(ocp.PyTreeCheckpointHandler(save_concurrent_gb=6)) as checkpointer:
        checkpointer.save(checkpoint.resolve() / "params", {"params": weights}, force=True)
    is_gripper = np.isin(range(14), GRIPPERS)
    state = around(np.where(is_gripper, 0.5, 0), np.where(is_gripper, 0.5, 3))
    actions = around(np.where(is_gripper, 0.99, 0), np.full(14, reach))
    normalize.save(checkpoint / "assets" / "robotwin", {"state": state, "actions": actions})
    (checkpoint.parent / "tokenizer.model").write_bytes(_tokenizer())


def _tokenizer() -> bytes:
    rng = np.random.default_rng(0)
    lines = [
        f"Task: {prompt}, State: {' '.join(map(str, rng.integers(0, 256, 14)))}; Action: "
        for prompt in ("click the bell with the left arm", "place the shoe on the mat") * 200
    ]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="bpe",
        vocab_size=VOCABULARY,
        byte_fallback=True,
        minloglevel=2,
    )
    return model.getvalue()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    save(folder, random_weights(int(sys.argv[2]), spread=0.02, scratch=folder), reach=0.008)
