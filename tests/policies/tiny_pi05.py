"""A π0.5 with random weights, small enough for a CPU, on real openpi code. Run with openpi's interpreter.

tiny_pi05.py build FOLDER TASK...       checkpoints in the authors' layout
tiny_pi05.py stock CHECKPOINT [SEED]    openpi's own server, with fixed noise if seeded; prints its port
tiny_pi05.py -m MODULE ...              as `python -m MODULE ...`, with the model shrunk
"""

import os
import runpy
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import numpy as np
from openpi.models import gemma, siglip
from openpi.models.pi0_config import Pi0Config
from openpi.policies.policy_config import create_trained_policy
from openpi.serving.websocket_policy_server import WebsocketPolicyServer
from openpi.training.config import AssetsConfig, LeRobotAlohaDataConfig, TrainConfig

CONFIG = Pi0Config(pi05=True, action_horizon=50)
VOCABULARY = 500


def shrink():
    """Make the default configuration tiny: openpi's dummy language model, and 16 tokens an image."""
    language, vision = gemma.get_config("dummy"), siglip.decode_variant("mu/56")
    gemma.get_config = lambda _: language
    gemma.PALIGEMMA_VOCAB_SIZE = VOCABULARY
    siglip.decode_variant = lambda _: vision


def build(folder, *tasks):
    from scripts.random_pi05 import random_weights, save

    for index, task in enumerate(tasks):
        save(Path(folder, task), random_weights(index, spread=0.1), 0.008 / (1 + index / 4))
    whole = random_weights(0, spread=0.1)
    faults = {
        "missing_tensor": {name: layer for name, layer in whole.items() if name != "time_mlp_in"},
        "wrong_shape": whole | {"time_mlp_in": whole["action_in_proj"]},
        "lora": whole | {"lora_a": np.ones(4, np.float32)},
    }
    for fault, weights in faults.items():
        save(Path(folder, ".faulty", fault), weights, 0.008)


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
