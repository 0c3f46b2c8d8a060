"""π0.5's network in JAX: stacked arrays in, stacked arrays out. Imports only in openpi's environment."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx, traverse_util
from openpi.models import model as openpi_model
from openpi.models.pi0_config import Pi0Config

from policies.base import PolicyError, ServerError
from policies.flow import guided_velocity
from policies.pi05 import memory
from policies.pi05.attention import attention_during

STEPS = 10  # openpi's own number
WATCHED_STEP = 2  # the third, whose attention AutoHorizon reads
Guide = tuple[Any, Any, Any]
"""Normalised (B, 50, 32) targets, their weights, and each step's (STEPS, B, 1, 1) gains."""


class Network:
    """Compiles once per batch size and kind of query, whatever weights are loaded later.

    openpi's `Policy` closes over its weights, so a second one compiles again, and updating the first
    changes nothing. Here the weights are an argument of the compiled function.
    """

    def __init__(self, config: Pi0Config) -> None:
        graph, self._state = nnx.split(nnx.eval_shape(config.create, jax.random.key(0)))
        self._shapes = {key: leaf.shape for key, leaf in _flatten(self._state.to_pure_dict()).items()}

        def sample_actions(
            state: nnx.State, observation: Any, noise: Any, guide: Guide | None, jacobian: bool, attends: bool
        ) -> Any:
            # openpi keeps its denoising step inside this method. Standing in for its loop is how to get at it.
            with mock.patch.object(jax.lax, "while_loop", partial(_denoise, guide, jacobian, attends)):
                unused_key = jax.random.key(0)
                return nnx.merge(graph, state).sample_actions(unused_key, observation, num_steps=STEPS, noise=noise)

        self._sample_actions = jax.jit(sample_actions, static_argnames=("jacobian", "attends"))

    def load(self, params: Path) -> None:
        """Replace the weights. After a PolicyError the old ones are still in place."""
        self._check_room()
        weights = self._read(params)
        for old in jax.tree.leaves(self._state):
            if isinstance(old, jax.Array):
                old.delete()  # first, so that the device never holds two checkpoints
        self._state.replace_by_pure_dict(jax.block_until_ready(jax.device_put(weights)))

    def sample(
        self,
        inputs: dict[str, Any],
        noise: np.ndarray,
        guide: Guide | None = None,
        jacobian: bool = False,
        attends: bool = False,
    ) -> list[np.ndarray]:
        """Denoise (B, 50, 32) float32 noise. Return the normalised actions, and their (STEPS, B, 50, 32) velocities.

        If it `attends`, the (B, 50, 50) attention among the actions follows them.
        `inputs` has the layout of openpi's `Observation.from_dict`, with a leading axis of B.
        """
        observation = openpi_model.Observation.from_dict(jax.tree.map(jnp.asarray, inputs))
        found = self._sample_actions(self._state, observation, noise, guide, jacobian=jacobian, attends=attends)
        return list(map(np.asarray, found))

    def _check_room(self) -> None:
        """On a cluster, nothing before this knows the size of the card."""
        limit = (jax.devices()[0].memory_stats() or {}).get("bytes_limit")  # a CPU has none
        weight_bytes = sum(2 * math.prod(shape) for shape in self._shapes.values())
        wanted = memory.needed(weight_bytes, on_gpu=True).gpu
        if limit and limit < wanted:
            raise ServerError(
                f"π0.5 needs {wanted / 1e9:.1f} GB of its GPU, and this server may use {limit / 1e9:.1f} GB. "
                "Raise policy.gpu_share, or use a larger card."
            )

    def _read(self, params: Path) -> dict[str, Any]:
        """Read into host memory, in bfloat16 as openpi serves, and check every tensor."""
        try:
            found = _flatten(openpi_model.restore_params(params, restore_type=np.ndarray, dtype=jnp.bfloat16))
        except MemoryError:
            raise  # the machine's fault, and not the checkpoint's
        except Exception as error:  # Orbax and TensorStore raise many kinds
            reason = " ".join(str(error).split())[:300]
            raise PolicyError(f"Cannot read the weights in {params}: {reason}") from error
        for name, shape in self._shapes.items():
            if name not in found:
                raise PolicyError(f"{params} is not a whole π0.5: the tensor {name} is missing.")
            if found[name].shape != shape:
                raise PolicyError(f"{params}: the tensor {name} has shape {found[name].shape}, not {shape}.")
        if any("lora" in name for name in found):  # dropping them would serve the base model
            raise PolicyError(f"{params} holds LoRA adapters. Serve it with openpi, and use policy=openpi.")
        return traverse_util.unflatten_dict({name: found[name] for name in self._shapes}, sep="/")


def _denoise(
    guide: Guide | None, jacobian: bool, attends: bool, _: object, step: Callable[[Any], Any], start: Any
) -> Any:
    """Take openpi's Euler steps, guided if need be. Its time runs from 1, which is noise, down to 0."""

    def advance(carry: Any, gain: Any) -> Any:
        x, time = carry
        if guide is None:
            following = step(carry)[0]
        else:
            field = lambda point: (step((point, time))[0] - point) * STEPS  # noqa: E731
            velocity = guided_velocity(field, x, 1 - time, *guide[:2], gain, jax.vjp if jacobian else None)
            following = x + velocity / STEPS
        return (following, time - 1 / STEPS), (following - x) * STEPS

    (actions, time), velocities = jax.lax.scan(advance, start, guide and guide[2], length=STEPS)
    if not attends:
        return (actions, velocities), time
    watched = start[0] + velocities[:WATCHED_STEP].sum(axis=0) / STEPS, start[1] - WATCHED_STEP / STEPS
    return (actions, velocities, attention_during(partial(step, watched))), time


def _flatten(tree: dict[str, Any]) -> dict[str, Any]:
    return {"/".join(map(str, path)): leaf for path, leaf in traverse_util.flatten_dict(tree).items()}
