"""Learn the camera policy from filmed demonstrations: first the perceiver, and then the flow network on its estimates.

On one machine, the same inputs give the same weights.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

from policies.camera import perceiver, policy
from policies.camera.estimates import Estimates
from policies.camera.examples import Batch, Examples, Film
from policies.camera.perceiver import PLAIN, PRESENCE, Inputs, Library, Votes
from policies.starter import training as flow
from policies.starter.recipe import Recipe

BATCH = 12
LEARNING_RATE, WARM_UP = 3e-3, 100
MOMENTUM, WEIGHT_DECAY = 0.9, 0.02
ELEMENTWISE = ("stem", "geometry", "vote")
"""Matrices that Adam updates, as it does the biases. The others get Muon's orthogonalised steps."""
CLOSE_ENOUGH = 0.005  # m; the loss of a larger error grows only as its logarithm
FRAMES_TO_PERCEIVE = 24_000
State = dict[str, dict[str, np.ndarray]]
"""The perceiver's `layers`, and the optimiser's `means` and `squares` of their gradients."""


def train_perceiver(films: Sequence[Film], state: State | None, steps: range, total: int, seed: int) -> State:
    """Take these of the `total` steps, from `state` or from the start."""
    torch.set_num_threads(1)
    examples = Examples(films)
    state = state or _initial_state(examples.objects, seed)
    layers, means, squares = ({name: torch.tensor(x) for name, x in part.items()} for part in state.values())
    for step in steps:
        batch = examples.drawn(BATCH, np.random.default_rng([seed, step]))
        tracked = {name: layer.detach().requires_grad_() for name, layer in layers.items()}
        _loss(_votes(tracked, batch.inputs), batch).backward()
        torch.nn.utils.clip_grad_norm_(tracked.values(), 1)
        rate = LEARNING_RATE * min(1, (step + 1) / WARM_UP, 1.5 * (1 - step / total))
        for name, layer in layers.items():
            change = _change(name, tracked[name].grad, means[name], squares[name], step)
            layer.mul_(1 - rate * WEIGHT_DECAY).sub_(change, alpha=rate)
    parts = zip(state, (layers, means, squares), strict=True)
    return {part: {name: tensor.numpy() for name, tensor in tensors.items()} for part, tensors in parts}


def train_flow(films: Sequence[Film], state: State, recipe: Recipe) -> bytes:
    """Return the whole policy's weights. The flow network learns from the perceiver as it is stored."""
    torch.set_num_threads(1)
    layers = {
        name: torch.tensor(x, dtype=torch.float32) for name, x in policy.unpack(policy.pack(state["layers"])).items()
    }
    examples, stride = Examples(films), math.ceil(sum(len(film.states) for film in films) / FRAMES_TO_PERCEIVE)
    generator = np.random.default_rng(recipe.seed)
    demonstrations = [(film.states, perceived(examples, layers, film, stride, generator).features()) for film in films]
    return policy.pack(state["layers"], flow.train(demonstrations, recipe))


@torch.no_grad()
def perceived(
    examples: Examples, layers: Mapping[str, Tensor], film: Film, stride: int, generator: np.random.Generator
) -> Estimates:
    """Look at every `stride`th frame. The estimates for those between are interpolated."""
    frames = np.unique([*range(0, len(film.states), stride), len(film.states) - 1])
    pooled = [
        _votes(layers, examples.as_filmed(film, part, generator).inputs).pooled()
        for part in np.array_split(frames, math.ceil(len(frames) / BATCH))
    ]
    positions, traits = (torch.cat(parts).numpy() for parts in zip(*pooled, strict=True))
    between = [make_interp_spline(frames, values, k=1)(np.arange(len(film.states))) for values in (positions, traits)]
    return Estimates(between[0], between[1], film.end_effectors)


def _initial_state(objects: int, seed: int) -> State:
    generator, layers = np.random.default_rng(seed), {}
    for name, (rows, columns) in perceiver.shapes(objects).items():
        spread = (0.1 if name == "vote" else 1) / math.sqrt(columns)
        layers[name] = generator.normal(0, spread, (rows, columns)).astype(np.float32)
        layers[f"{name}_bias"] = np.zeros(rows, np.float32)
    zeros = {name: np.zeros_like(layer) for name, layer in layers.items()}
    return {"layers": layers, "means": zeros, "squares": zeros}


def _votes(layers: Mapping[str, Tensor], arrays: Inputs) -> Votes:
    inputs = Inputs(*map(torch.from_numpy, vars(arrays).values()))
    precision = _precision()
    coarse = Inputs(*(tensor.to(precision) for tensor in vars(inputs).values()))
    raw = perceiver.raw_votes(TORCH, {name: layer.to(precision) for name, layer in layers.items()}, coarse)
    return perceiver.lifted(torch, raw.float(), inputs)


def _precision() -> torch.dtype:
    """Torch can emulate bfloat16 on any CPU, but slowly."""
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _convolve(values: Tensor, matrix: Tensor, bias: Tensor, side: int, stride: int) -> Tensor:
    kernel = matrix.view(len(matrix), side, side, -1).permute(0, 3, 1, 2)
    return torch.nn.functional.conv2d(values.permute(0, 3, 1, 2), kernel, bias, stride, 1).permute(0, 2, 3, 1)


TORCH = Library(torch, torch.relu, torch.nn.functional.linear, _convolve)


def _loss(votes: Votes, batch: Batch) -> Tensor:
    """The pooled estimate must be right. So must the vote of each cell that shows the object, which teaches faster."""
    positions, traits, shown = (torch.from_numpy(x).float() for x in (batch.positions, batch.traits, batch.shown))
    is_present = traits[..., -PLAIN:][..., PRESENCE]

    def errors(found: tuple[Tensor, Tensor], true: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        distances = (found[0] - true[0]).norm(dim=-1)
        return torch.log1p(distances / CLOSE_ENOUGH), ((found[1] - true[1]).square().sum(-1) + 0.01).sqrt()

    misplaced, misread = errors(votes.pooled(), (positions, traits))
    of_cells = sum(errors((votes.positions, votes.traits), (positions[:, None], traits[:, None])))
    shares = shown / shown.sum(1, keepdim=True).clamp(min=1)
    elsewhere = -((votes.weights * shown[..., None]).sum(1) + 1e-4).log().sum(-1) * shown.amax(1)
    return (is_present * misplaced + misread + 0.3 * (shares * of_cells).sum(1) + 0.05 * elsewhere).mean()


def _change(name: str, gradient: Any, mean: Tensor, square: Tensor, step: int) -> Tensor:
    """Return the step of one layer, with entries of about 0.3 or less. `mean` and `square` are updated."""
    mean.lerp_(gradient, 1 - MOMENTUM)
    if gradient.ndim == 1 or name in ELEMENTWISE:
        square.lerp_(gradient.square(), 0.01)
        return mean / ((square / (1 - 0.99 ** (step + 1))).sqrt() + 1e-8)
    return 0.3 * math.sqrt(max(mean.shape)) * _orthogonalised(gradient.lerp(mean, MOMENTUM))


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton–Schulz steps, with the coefficients of Muon (Jordan et al., 2024)."""
    if len(matrix) > len(matrix.T):
        return _orthogonalised(matrix.T).T
    matrix = (matrix / (matrix.norm() + 1e-12)).to(_precision())
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix.float()
