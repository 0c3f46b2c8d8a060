"""The network, and the policy that samples from it.

Noise flows to a sketch of the chunk, every seventh action. At each point of the flow the network predicts
the whole clean chunk, which is far easier for a small network than predicting the noise's velocity.
"""

from __future__ import annotations

import io

import numpy as np
import torch
from torch import Tensor, nn

from policies.base import ACTION_DIM, Observation

CHUNK = 50
SKETCH = slice(None, None, 7)
SKETCH_SHAPE = (len(range(CHUNK)[SKETCH]), ACTION_DIM)
WIDTH, BLOCKS = 256, 3
FLOW_STEPS = 4


class Network(nn.Module):
    """Its chunks are relative to the current state, and divided by `scale`."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.read = nn.Linear(features + SKETCH_SHAPE[0] * ACTION_DIM + 1, WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH)) for _ in range(BLOCKS)
        )
        self.write = nn.Sequential(nn.SiLU(), nn.Linear(WIDTH, CHUNK * ACTION_DIM))
        for name, shape in (("mean", features), ("spread", features), ("scale", (CHUNK, ACTION_DIM))):
            self.register_buffer(name, torch.ones(shape))
        for name in ("lowest", "highest"):  # of the demonstrated targets
            self.register_buffer(name, torch.zeros(ACTION_DIM))

    def forward(self, features: Tensor, sketch: Tensor, time: Tensor) -> Tensor:
        """Map (B, F) features and (B, 8, 14) sketches at (B, 1) times, 0 being pure noise, to (B, 50, 14)."""
        inputs = [(features - self.mean) / self.spread, sketch.flatten(1) * (0.1 + time), time]
        hidden = self.read(torch.cat(inputs, dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.write(hidden).view(-1, CHUNK, ACTION_DIM)

    def to_bytes(self) -> bytes:
        """Return the weights as an .npz, which holds no pickle and no date."""
        file = io.BytesIO()
        np.savez(file, **{name: tensor.numpy() for name, tensor in self.state_dict().items()})
        return file.getvalue()


class StarterPolicy:
    cameras: tuple[str, ...] = ()

    def __init__(self, weights: bytes) -> None:
        torch.set_num_threads(1)  # the thread count changes how sums round
        with np.load(io.BytesIO(weights)) as arrays:
            tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        self._network = Network(len(tensors["mean"]))
        self._network.load_state_dict(tensors)

    @torch.inference_mode()
    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        network = self._network
        features = torch.from_numpy(np.concatenate([observation.state, observation.objects])).float()[None]
        sketch = torch.from_numpy(np.random.default_rng(seed).standard_normal((1, *SKETCH_SHAPE), np.float32))
        for step in range(FLOW_STEPS):
            chunk = network(features, sketch, torch.tensor([[step / FLOW_STEPS]]))
            sketch = sketch + (chunk[:, SKETCH] - sketch) / (FLOW_STEPS - step)
        targets = features[:, :ACTION_DIM] + chunk[0] * network.scale
        return targets.clamp(network.lowest, network.highest).double().numpy()
