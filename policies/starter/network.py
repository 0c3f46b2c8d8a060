"""The network, and the policy that samples from it.

Noise flows to the whole chunk in ten Euler steps. At each, the network predicts the clean chunk, which is far easier
for a small network than predicting the velocity, and the velocity is the way there in the time that is left.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pace_actions import JOINTS
from policies.base import Observation
from policies.flow import Guidance, guided_velocity

CHUNK = 50
WIDTH, BLOCKS = 256, 3
FLOW_STEPS = 10
READ = slice(None, None, 7)  # neighbouring actions are so alike that the network reads only these of a noisy chunk
NOISE = 3.0  # in units of the actions' spread. With less, the late steps only copy their input, and add error


class Network(nn.Module):
    """Its chunks are relative to the current state, and divided by `scale`."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.read = nn.Linear(features + len(range(CHUNK)[READ]) * JOINTS.width + 1, WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH)) for _ in range(BLOCKS)
        )
        self.write = nn.Sequential(nn.SiLU(), nn.Linear(WIDTH, CHUNK * JOINTS.width))
        for name, shape in (("mean", features), ("spread", features), ("scale", (CHUNK, JOINTS.width))):
            self.register_buffer(name, torch.ones(shape))
        for name in ("lowest", "highest"):  # of the demonstrated targets
            self.register_buffer(name, torch.zeros(JOINTS.width))

    def forward(self, features: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        """Map (B, F) features and (B, 50, 14) noisy chunks at (B, 1) times, 0 being pure noise, to clean chunks."""
        inputs = [(features - self.mean) / self.spread, noisy[:, READ].flatten(1) * NOISE * (0.05 + time**2), time]
        hidden = self.read(torch.cat(inputs, dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.write(hidden).view(-1, CHUNK, JOINTS.width) / NOISE

    def velocity(self, features: Tensor, time: float, noisy: Tensor) -> Tensor:
        return (self(features, noisy, torch.full((len(noisy), 1), time)) - noisy) / (1 - time)

    def to_bytes(self) -> bytes:
        """Return the weights as an .npz, which holds no pickle and no date."""
        file = io.BytesIO()
        np.savez(file, **{name: tensor.numpy() for name, tensor in self.state_dict().items()})
        return file.getvalue()


class StarterPolicy:
    cameras: tuple[str, ...] = ()
    gives = ("samples", "trace", "guidance")

    def __init__(self, weights: bytes) -> None:
        torch.set_num_threads(1)  # the thread count changes how sums round
        with np.load(io.BytesIO(weights)) as arrays:
            tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        self._network = Network(len(tensors["mean"])).requires_grad_(False)
        self._network.load_state_dict(tensors)

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        return self.sample(observation, [seed])["actions"][0]

    def sample(
        self,
        observation: Observation,
        seeds: Sequence[int],
        trace: bool = False,
        guidance: Mapping[str, Any] | None = None,
    ) -> dict[str, np.ndarray]:
        network = self._network
        features = torch.from_numpy(np.concatenate([observation.state, observation.objects])).float()
        state, features = features[: JOINTS.width], features.expand(len(seeds), -1)
        noise = [np.random.default_rng(seed).standard_normal((CHUNK, JOINTS.width), np.float32) for seed in seeds]
        chunks, velocities = torch.from_numpy(np.array(noise)), []
        if guide := guidance and Guidance.parse(guidance, JOINTS.width):
            target, weights = (torch.from_numpy(part).float() for part in guide.padded(CHUNK))
            towards, gains = ((target - state) / network.scale, weights), guide.gains(FLOW_STEPS).tolist()
        for step in range(FLOW_STEPS):
            field = partial(network.velocity, features, time := step / FLOW_STEPS)
            if guide:
                velocity = guided_velocity(field, chunks, time, *towards, gains[step], vjp if guide.jacobian else None)
            else:
                velocity = field(chunks)
            chunks = chunks + velocity / FLOW_STEPS
            velocities.append(velocity)
        targets = (state + chunks * network.scale).clamp(network.lowest, network.highest)
        reply = {"actions": targets} | ({"trace": torch.stack(velocities, dim=1)} if trace else {})
        return {name: tensor.double().numpy() for name, tensor in reply.items()}


def vjp(field: Callable[[Tensor], Tensor], x: Tensor) -> tuple[Tensor, Callable[[Tensor], Any]]:
    """As `torch.func.vjp`, which takes seconds to import."""
    value = field(x := x.detach().requires_grad_())
    return value.detach(), partial(torch.autograd.grad, value, x)
