"""The camera policy at run time. Importing this loads no Torch."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pace_actions.objects import ESTIMATES
from policies.base import CAMERAS, Observation
from policies.camera import perceiver
from policies.camera.estimates import Estimates
from policies.camera.perceiver import Inputs, Library
from policies.starter.network import StarterPolicy

PREFIX = "perceiver_"


def pack(layers: Mapping[str, np.ndarray], flow_weights: bytes = b"") -> bytes:
    """Return one .npz of both networks. Each of the perceiver's matrices is int8, with a step for each row."""
    stored: dict[str, Any] = dict(np.load(io.BytesIO(flow_weights))) if flow_weights else {}
    for name, array in layers.items():
        stored[PREFIX + name] = array.astype(np.float32)
        if array.ndim == 2:
            step = np.abs(stored[PREFIX + name]).max(axis=1, keepdims=True).clip(1e-12) / np.float32(127)
            stored |= {PREFIX + name: np.round(array / step).astype(np.int8), f"{PREFIX}{name}_step": step}
    file = io.BytesIO()
    np.savez_compressed(file, **stored)
    return file.getvalue()


def unpack(weights: bytes) -> dict[str, np.ndarray]:
    """Return the perceiver's layers."""
    with np.load(io.BytesIO(weights)) as stored:
        own = {name.removeprefix(PREFIX): stored[name].astype(np.float64) for name in stored if name.startswith(PREFIX)}
    return {name: array * own.get(f"{name}_step", 1) for name, array in own.items() if not name.endswith("_step")}


class CameraPolicy:
    """It computes in float64 and rounds to float32, so that its chunks do not depend on the order of a sum."""

    cameras: tuple[str, ...] = CAMERAS
    gives = (*StarterPolicy.gives, ESTIMATES)

    def __init__(self, weights: bytes) -> None:
        self._layers, self._flow = unpack(weights), StarterPolicy(weights)

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        return self.sample(observation, [seed])["actions"][0]

    def sample(
        self,
        observation: Observation,
        seeds: Sequence[int],
        trace: bool = False,
        guidance: Mapping[str, Any] | None = None,
    ) -> dict[str, np.ndarray]:
        estimates = self._estimates(observation)
        reply = self._flow.sample(replace(observation, objects=estimates.features()), seeds, trace, guidance)
        return reply | {ESTIMATES: np.tile(estimates.object_states(), (len(seeds), 1))}

    def _estimates(self, observation: Observation) -> Estimates:
        pictures = np.array([[observation.images[camera] for camera in CAMERAS]])
        matrices = [observation.camera_matrices[camera] for camera in CAMERAS]
        extrinsics, focal = np.array([[one.extrinsic for one in matrices]]), float(matrices[0].intrinsic[0, 0])
        inputs = Inputs.of(pictures, extrinsics, focal, observation.state[None], np.float64)
        votes = perceiver.lifted(np, perceiver.raw_votes(NUMPY, self._layers, inputs), inputs)
        positions, traits, end_effectors = (
            array.astype(np.float32).astype(np.float64) for array in (*votes.pooled(), observation.end_effectors)
        )
        return Estimates(positions[0], traits[0], end_effectors)


def _convolve(values: np.ndarray, matrix: np.ndarray, bias: np.ndarray, side: int, stride: int) -> np.ndarray:
    batch, height, width, channels = values.shape
    padded = np.zeros((batch, height + 2, width + 2, channels))
    padded[:, 1:-1, 1:-1] = values
    windows = sliding_window_view(padded, (1, side, side, channels))[:, ::stride, ::stride]
    return (windows.reshape(-1, matrix.shape[1]) @ matrix.T + bias).reshape(*windows.shape[:3], -1)


NUMPY = Library(np, partial(np.maximum, 0), lambda values, matrix, bias: values @ matrix.T + bias, _convolve)
