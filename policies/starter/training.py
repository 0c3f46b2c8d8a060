"""Learn the starter policy from expert demonstrations. On one machine, the same inputs give the same weights."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, silu

from pace_actions import JOINTS
from policies.starter import network
from policies.starter.network import BLOCKS, CHUNK, FLOW_STEPS, LAYERS, NOISE, READ, WIDTH, WRITTEN
from policies.starter.recipe import Recipe

BATCH = 128
LEARNING_RATE = 4e-3
STATE_NOISE = 0.015  # rad; it teaches the way back to the demonstrated path
OBJECT_NOISE = 0.002
MIN_SPREAD = 0.05  # keeps a feature that barely varies from being blown up
READING, WRITING = (torch.from_numpy(matrix).float() for matrix in (network.READING, network.WRITING))


class Network(nn.Module):
    """What `StarterPolicy` computes, with gradients."""

    def __init__(self, features: int) -> None:
        super().__init__()
        sizes = [features + READ * JOINTS.width + 1, *[WIDTH] * (BLOCKS + 1), WRITTEN * JOINTS.width]
        self.layers = nn.ModuleList(map(nn.Linear, sizes, sizes[1:]))

    def forward(self, features: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        """Map (B, F) normalised features and (B, 50, 14) noisy chunks at (B, 1) times to clean chunks."""
        read, *blocks, write = self.layers
        hidden = read(torch.cat([features, (READING @ noisy).flatten(1) * network.loudness(time), time], dim=1))
        for block in blocks:
            hidden = hidden + block(silu(layer_norm(hidden, (WIDTH,), eps=network.EPSILON)))
        return WRITING @ write(silu(hidden)).view(-1, WRITTEN, JOINTS.width)

    def arrays(self) -> dict[str, Tensor]:
        layers = dict(zip(LAYERS, self.layers, strict=True))
        return {name: layer.weight for name, layer in layers.items()} | {
            f"{name}_bias": layer.bias for name, layer in layers.items()
        }


def train(demonstrations: Sequence[tuple[np.ndarray, np.ndarray]], recipe: Recipe) -> bytes:
    """Return weights, given each demonstration's (T, 14) states and (T, F) object states."""
    torch.set_num_threads(1)
    features, states, ahead = _examples(demonstrations)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        learner = Network(features.shape[1])
    mean, spread = features.mean(0), features.std(0).clamp(min=MIN_SPREAD)
    scale = NOISE * (states[ahead] - states[:, None]).square().mean(dim=(0, 2)).sqrt().clamp(min=0.05)[:, None]
    jitter = torch.tensor([STATE_NOISE] * JOINTS.width + [OBJECT_NOISE] * (features.shape[1] - JOINTS.width))

    generator = torch.Generator().manual_seed(recipe.seed)
    optimiser = torch.optim.AdamW(learner.parameters(), LEARNING_RATE, weight_decay=0.02, fused=True)
    for step in range(recipe.train_steps):
        warm_up, decay = min(1, (step + 1) / 200), min(1, 1.5 * (1 - step / recipe.train_steps))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * warm_up * decay
        rows = torch.randint(len(features), (BATCH,), generator=generator)
        seen = features[rows] + jitter * torch.randn(BATCH, len(jitter), generator=generator)
        chunk = (states[ahead[rows]] - seen[:, None, : JOINTS.width]) / scale
        time = (torch.rand(BATCH, 1, generator=generator) * FLOW_STEPS).floor() / FLOW_STEPS  # as sampling visits
        noise = torch.randn(chunk.shape, generator=generator)
        loss = (learner((seen - mean) / spread, noise.lerp(chunk, time[..., None]), time) - chunk).abs().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    ranges = {"mean": mean, "spread": spread, "scale": scale, "lowest": states.amin(0), "highest": states.amax(0)}
    return network.pack({name: tensor.detach().numpy() for name, tensor in (learner.arrays() | ranges).items()})


def _examples(demonstrations: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[Tensor, Tensor, Tensor]:
    """Return every frame's features and state, and the rows of the 50 states that follow it."""
    ahead, start = [], 0
    for states, _ in demonstrations:
        following = np.arange(len(states))[:, None] + np.arange(1, CHUNK + 1)
        ahead.append(start + following.clip(max=len(states) - 1))  # the last state is held
        start += len(states)
    features = torch.from_numpy(np.concatenate([np.hstack(pair) for pair in demonstrations])).float()
    return features, features[:, : JOINTS.width].contiguous(), torch.from_numpy(np.concatenate(ahead))
