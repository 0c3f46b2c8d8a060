"""π0.5 as the PACE authors configure it for RoboTwin. Imports only in openpi's environment."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
from openpi import transforms
from openpi.models.pi0_config import Pi0Config
from openpi.shared import normalize
from openpi.training.config import DataConfig, LeRobotAlohaDataConfig

from pace_actions import JOINTS
from policies.base import PolicyError
from policies.pi05.checkpoints import Pi05Checkpoints
from policies.pi05.layout import ASSETS, TOKENIZER, Checkpoint
from policies.pi05.network import STEPS, Guide, Network
from policies.serving.batching import Reply
from policies.serving.libraries import installed_version
from policies.serving.query import Query
from policies.serving.wire import CAMERA_KEYS

CONFIG = Pi0Config(pi05=True, action_horizon=50)
DATA = LeRobotAlohaDataConfig(adapt_to_pi=False, use_delta_joint_actions=True)


class Pi05Model:
    """Turns queries into absolute chunks, through openpi's own transforms. Ready once constructed."""

    def __init__(self, folder: Path, task: str | None, batch_size: int, cache_dir: Path | None) -> None:
        self.batch_size, self._cache_dir = batch_size, cache_dir
        self.metadata: dict[str, Any] = {}
        self._network = Network(CONFIG)
        self.load(folder, task)
        black = {key: np.zeros((3, 240, 320), np.uint8) for key in CAMERA_KEYS.values()}
        self.predict({0: Query(np.zeros(JOINTS.width), black, prompt="compile", seed=0)})

    def load(self, folder: Path, task: str | None) -> None:
        """Swap weights, norm stats and tokenizer together. A PolicyError leaves all three as they were."""
        checkpoint = Checkpoint(folder)
        checkpoint.check()
        digests = Pi05Checkpoints(folder, self._cache_dir).describe(task or "")
        data, stats = _data_config(checkpoint), normalize.load(checkpoint.norm_stats.parent)
        self._network.load(checkpoint.params)
        self._encode = transforms.compose(
            [
                *data.data_transforms.inputs,
                transforms.Normalize(stats, use_quantiles=data.use_quantile_norm),
                *data.model_transforms.inputs,
            ]
        )
        self._decode = transforms.compose(
            [
                *data.model_transforms.outputs,
                transforms.Unnormalize(stats, use_quantiles=data.use_quantile_norm),
                *data.data_transforms.outputs,
            ]
        )
        self.metadata = {
            # The keys of the authors' server, so that their client accepts ours.
            "task": task,
            "config": f"pi05_robotwin_{task}" if task else "pi05_robotwin",
            "action_horizon": CONFIG.action_horizon,
            "action_dim": JOINTS.width,
            "action_space": "absolute_joint",
            "asset_id": checkpoint.norm_stats.parent.relative_to(folder / ASSETS).as_posix(),
            # Ours.
            "noise_seeded": True,
            "gives": ["samples", "trace", "guidance", "attention"],
            "checkpoint": digests,
            "batch_size": self.batch_size,
            "device": jax.devices()[0].device_kind,
            "library": installed_version("openpi"),
            "framework": f"JAX {jax.__version__}",
        }

    def predict(self, queries: Mapping[int, Query]) -> dict[int, Reply]:
        """Each kind of query runs in a batch of its own, so that no chunk depends on what others asked for."""
        kinds: dict[tuple[bool | None, bool], dict[int, Query]] = {}
        for slot, query in queries.items():
            kinds.setdefault((query.guidance.jacobian if query.guidance else None, query.attention), {})[slot] = query
        return {slot: reply for kind, alike in kinds.items() for slot, reply in self._run(alike, *kind).items()}

    def _run(self, queries: Mapping[int, Query], jacobian: bool | None, attends: bool) -> dict[int, Reply]:
        rows = {slot: self._encode(_fields(query)) for slot, query in queries.items()}
        guide = None if jacobian is None else self._guide(queries, {slot: rows[slot].pop("actions") for slot in rows})
        padding = next(iter(rows.values()))
        padded = [rows.get(slot, padding) for slot in range(self.batch_size)]
        inputs = jax.tree.map(lambda *leaves: np.stack(leaves), *padded)
        noise = np.zeros((self.batch_size, CONFIG.action_horizon, CONFIG.action_dim), np.float32)
        for slot, query in queries.items():
            noise[slot] = np.random.default_rng(query.seed).standard_normal(noise.shape[1:], np.float32)

        actions, velocities, *attention = self._network.sample(inputs, noise, guide, bool(jacobian), attends)

        # Row by row: joints are offsets from that row's own state, which openpi rounds to float32.
        states = inputs["state"].astype(np.float32)
        return {
            slot: {
                "actions": self._decode({"state": states[slot], "actions": actions[slot].copy()})["actions"],
                "trace": velocities[:, slot, :, : JOINTS.width],
            }
            | ({"attention": attention[0][slot]} if attends else {})
            for slot in queries
        }

    def _guide(self, queries: Mapping[int, Query], encoded: Mapping[int, np.ndarray]) -> Guide:
        targets, weights = np.zeros((2, self.batch_size, CONFIG.action_horizon, CONFIG.action_dim), np.float32)
        gains = np.zeros((STEPS, self.batch_size, 1, 1), np.float32)
        for slot, query in queries.items():
            assert query.guidance is not None
            targets[slot], gains[:, slot, 0, 0] = encoded[slot], query.guidance.gains(STEPS)
            weights[slot, :, : JOINTS.width] = query.guidance.padded(CONFIG.action_horizon)[1]  # none for the padding
        return targets, weights, gains


def _fields(query: Query) -> dict[str, Any]:
    """Guidance's absolute targets go in as training actions do, and so become normalised offsets from this state."""
    fields = {"state": query.state, "images": query.images, "prompt": query.prompt}
    return fields | ({"actions": query.guidance.padded(CONFIG.action_horizon)[0]} if query.guidance else {})


def _data_config(checkpoint: Checkpoint) -> DataConfig:
    """openpi reads the tokenizer from its download cache, so lend it one that holds the checkpoint's."""
    tokenizer = checkpoint.tokenizer
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ):
        if tokenizer:
            cached = Path(cache, "big_vision", "paligemma_tokenizer.model")
            cached.parent.mkdir()
            shutil.copyfile(tokenizer, cached)
            os.environ["OPENPI_DATA_HOME"] = cache
        try:
            return DATA.create(checkpoint.folder / ASSETS, CONFIG)
        except Exception as error:
            raise PolicyError(
                f"Cannot load {tokenizer or 'the tokenizer'} ({error!r:.200}). "
                f"Put PaliGemma's {TOKENIZER} in {checkpoint.folder} or beside it."
            ) from error
