"""The starter's network, and the policy that samples from it. Importing this loads no Torch.

Noise flows to the whole chunk in ten Euler steps. At each, the network predicts the clean chunk, which is far easier
for a small network than predicting the velocity, and the velocity is the way there in the time that is left.

It reads and writes a chunk as its lowest cosine coefficients. That keeps it small, and it spreads any guidance
smoothly over the chunk.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.fft import dct
from scipy.special import expit

from pace_actions import JOINTS
from policies.base import Observation
from policies.flow import Guidance, guided_velocity

CHUNK = 50
WIDTH, BLOCKS = 256, 3
FLOW_STEPS = 10
READ, WRITTEN = 8, 16  # coefficients of each column
NOISE = 3.0  # in units of the actions' spread. With less, the late steps only copy their input, and add error
COSINES = dct(np.eye(CHUNK), norm="ortho", axis=0)
READING, WRITING = (
    COSINES[:READ] * NOISE / np.sqrt(CHUNK / READ),
    COSINES[:WRITTEN].T * np.sqrt(CHUNK / WRITTEN) / NOISE,
)
EPSILON = 1e-5  # of each block's normalisation
LAYERS = ("read", *(f"block{index}" for index in range(BLOCKS)), "write")


def loudness(time: Any) -> Any:
    """Return how much the noisy chunk counts at this time, 0 being pure noise."""
    return 0.05 + time**2


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Return the weights as an .npz, with each matrix of `LAYERS` as int8 and a step for each of its rows."""
    stored: dict[str, Any] = {name: np.asarray(array, np.float32) for name, array in arrays.items()}
    for name in LAYERS:
        stored[f"{name}_step"] = np.abs(stored[name]).max(axis=1, keepdims=True) / np.float32(127)
        stored[name] = np.round(stored[name] / stored[f"{name}_step"]).astype(np.int8)
    file = io.BytesIO()
    np.savez(file, **stored)
    return file.getvalue()


class StarterPolicy:
    """It computes in float64 and rounds to float32, so that its chunks do not depend on the order of a sum."""

    cameras: tuple[str, ...] = ()
    gives = ("samples", "trace", "guidance")

    def __init__(self, weights: bytes) -> None:
        with np.load(io.BytesIO(weights)) as stored:
            self._arrays = arrays = {name: array.astype(np.float64) for name, array in stored.items()}
        self._layers = [((arrays[name] * arrays[f"{name}_step"]).T.copy(), arrays[f"{name}_bias"]) for name in LAYERS]

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        return self.sample(observation, [seed])["actions"][0]

    def sample(
        self,
        observation: Observation,
        seeds: Sequence[int],
        trace: bool = False,
        guidance: Mapping[str, Any] | None = None,
    ) -> dict[str, np.ndarray]:
        """The network's chunks are relative to the present state, and divided by a scale."""
        arrays, features = self._arrays, _rounded(np.concatenate([observation.state, observation.objects]))
        state, (reading, bias) = features[: JOINTS.width], self._layers[0]
        seen = (features - arrays["mean"]) / arrays["spread"] @ reading[: len(features)] + bias
        noise = [np.random.default_rng(seed).standard_normal((CHUNK, JOINTS.width), np.float32) for seed in seeds]
        chunks, velocities = np.array(noise, np.float64), []
        guide = Guidance.parse(guidance, JOINTS.width) if guidance else None
        for step in range(FLOW_STEPS):
            time = step / FLOW_STEPS
            with_jacobian = partial(self._velocity, seen, time)
            if guide:
                target, weights = guide.padded(CHUNK)
                towards = (_rounded(target) - state) / arrays["scale"], weights, guide.gains(FLOW_STEPS)[step]
                velocity = _guided(with_jacobian, chunks, time, towards, guide.jacobian)
            else:
                velocity = with_jacobian(chunks)[0]
            chunks = chunks + velocity / FLOW_STEPS
            velocities.append(velocity)
        reply = {"actions": _rounded((state + chunks * arrays["scale"]).clip(arrays["lowest"], arrays["highest"]))}
        return reply | ({"trace": _rounded(np.stack(velocities, axis=1))} if trace else {})

    def _velocity(self, seen: np.ndarray, time: float, noisy: np.ndarray) -> tuple[np.ndarray, Callable[..., Any]]:
        """Return the velocity at (B, 50, 14) noisy chunks, and its vector-Jacobian product as `jax.vjp` does."""
        (reading, _), *blocks, (writing, bias) = self._layers
        of_chunk, of_time = reading[-1 - READ * JOINTS.width : -1], reading[-1]
        hidden = seen + loudness(time) * (READING @ noisy).reshape(len(noisy), -1) @ of_chunk + time * of_time
        kept = []
        for matrix, offset in blocks:
            centred = hidden - hidden.sum(axis=1, keepdims=True) / WIDTH
            spread = np.sqrt((centred * centred).sum(axis=1, keepdims=True) / WIDTH + EPSILON)
            normal = centred / spread
            kept.append((normal, spread, matrix))
            hidden = hidden + normal * expit(normal) @ matrix + offset
        clean = WRITING @ (hidden * expit(hidden) @ writing + bias).reshape(len(noisy), WRITTEN, -1)

        def pull_back(vector: np.ndarray) -> tuple[np.ndarray]:
            gradient = (WRITING.T @ vector).reshape(len(vector), -1) @ writing.T * _silu_slope(hidden)
            for normal, spread, matrix in reversed(kept):
                inner = gradient @ matrix.T * _silu_slope(normal)
                along = normal * (inner * normal).mean(axis=1, keepdims=True)
                gradient = gradient + (inner - inner.mean(axis=1, keepdims=True) - along) / spread
            through = loudness(time) * READING.T @ (gradient @ of_chunk.T).reshape(len(vector), READ, -1)
            return ((through - vector) / (1 - time),)

        return (clean - noisy) / (1 - time), pull_back


def _guided(
    with_jacobian: Callable[..., Any], chunks: np.ndarray, time: float, towards: tuple[Any, Any, Any], jacobian: bool
) -> Any:
    vjp = (lambda _, point: with_jacobian(point)) if jacobian else None
    return guided_velocity(lambda point: with_jacobian(point)[0], chunks, time, *towards, vjp)


def _silu_slope(values: np.ndarray) -> np.ndarray:
    gate = expit(values)
    return gate * (1 + values * (1 - gate))


def _rounded(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32).astype(np.float64)
