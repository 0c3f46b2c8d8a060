"""A π0.5 with random weights, small enough for a CPU, on real openpi code. Run with openpi's interpreter.

tiny_pi05.py build FOLDER TASK...       checkpoints in the authors' layout
tiny_pi05.py stock CHECKPOINT [SEED]    openpi's own server, with fixed noise if seeded; prints its port
tiny_pi05.py -m MODULE ...              as `python -m MODULE ...`, with the model shrunk
"""

import io
import os
import runpy
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
import sentencepiece
from flax import nnx
from openpi.models import gemma, siglip
from openpi.models.pi0_config import Pi0Config
from openpi.policies.policy_config import create_trained_policy
from openpi.serving.websocket_policy_server import WebsocketPolicyServer
from openpi.shared import normalize
from openpi.training.config import AssetsConfig, LeRobotAlohaDataConfig, TrainConfig

CONFIG = Pi0Config(pi05=True, action_horizon=50)
VOCABULARY = 500
GRIPPERS = [6, 13]


def shrink():
    """Make the default configuration tiny: openpi's dummy language model, and 16 tokens an image."""
    language, vision = gemma.get_config("dummy"), siglip.decode_variant("mu/56")
    gemma.get_config = lambda _: language
    gemma.PALIGEMMA_VOCAB_SIZE = VOCABULARY
    siglip.decode_variant = lambda _: vision


def train_tokenizer():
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


def random_weights(shapes, rng):
    """No tensor is zero: openpi's zero-initialised gates would cut off images and prompt."""
    return jax.tree.map(lambda leaf: rng.normal(0, 0.1, leaf.shape).astype(np.float32), shapes)


def norm_stats(reach):
    """A normalised action of ±1 moves a joint by `reach` radians, and keeps the grippers open."""

    def around(centre, radius):
        return normalize.NormStats(centre, np.full(14, radius), q01=centre - radius, q99=centre + radius)

    actions = np.zeros(14)
    actions[GRIPPERS] = 0.99
    return {"state": around(np.zeros(14), 3.0), "actions": around(actions, reach)}


def build(folder, *tasks):
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.model").write_bytes(train_tokenizer())
    shapes = nnx.state(nnx.eval_shape(CONFIG.create, jax.random.key(0))).to_pure_dict()

    def save(checkpoint, weights, reach):
        with ocp.PyTreeCheckpointer() as checkpointer:
            checkpointer.save(checkpoint / "params", {"params": jax.device_put(weights)})
        normalize.save(checkpoint / "assets" / "robotwin", norm_stats(reach))

    for index, task in enumerate(tasks):
        save(folder / task, random_weights(shapes, np.random.default_rng(index)), 0.008 / (1 + index / 4))

    whole = random_weights(shapes, np.random.default_rng(0))
    faults = {
        "missing_tensor": {name: layer for name, layer in whole.items() if name != "time_mlp_in"},
        "wrong_shape": whole | {"time_mlp_in": whole["action_in_proj"]},
        "lora": whole | {"lora_a": np.ones(4, np.float32)},
    }
    for fault, weights in faults.items():
        save(folder / ".faulty" / fault, weights, 0.008)
    shutil.copy(folder / "tokenizer.model", folder / ".faulty")


def stock(checkpoint, seed=None):
    data = LeRobotAlohaDataConfig(assets=AssetsConfig(asset_id="robotwin"), adapt_to_pi=False)
    options = {}
    if seed is not None:
        options["noise"] = np.random.default_rng(int(seed)).standard_normal((1, 50, 32), np.float32)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["OPENPI_DATA_HOME"] = cache
        Path(cache, "big_vision").mkdir()
        tokenizer = Path(checkpoint).parent / "tokenizer.model"
        shutil.copy(tokenizer, Path(cache, "big_vision", "paligemma_tokenizer.model"))
        config = TrainConfig(name="tiny", model=CONFIG, data=data)
        policy = create_trained_policy(config, checkpoint, sample_kwargs=options)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    print(port, flush=True)
    WebsocketPolicyServer(policy, "127.0.0.1", port, policy.metadata).serve_forever()


def run_module(module, *arguments):
    sys.argv = [module, *arguments]
    if not sys.flags.safe_path:
        sys.path[0] = ""
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    shrink()
    {"build": build, "stock": stock, "-m": run_module}[sys.argv[1]](*sys.argv[2:])
