"""Read the attention of openpi's Gemma, which does not return it. Imports only in openpi's environment."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from unittest import mock

import flax.linen as nn
import jax
from openpi.models import gemma


def attention_during(step: Callable[[], object]) -> Any:
    """Trace one denoising step, and return the (B, L, L) attention of its actions to each other.

    It is the mean over layers and heads, after a softmax that also covers the pictures and the prompt. The layers run
    in a scan, whose only output is the cache of keys and values. A denoising step has no use for that output, so each
    layer returns its attention there.
    """
    softmax, of_layer, stacked = jax.nn.softmax, [], []

    def noted_softmax(*arguments: Any, **options: Any) -> Any:
        of_layer.append(softmax(*arguments, **options))
        return of_layer[-1]

    def intercept(call: Callable[..., Any], arguments: Any, options: Any, context: Any) -> Any:
        result = call(*arguments, **options)
        if context.method_name == "__call__" and isinstance(context.module, gemma.Attention):
            shares = of_layer.pop().mean(axis=(1, 2))  # (B, L, keys)
            as_cache = shares[:, :, None, -shares.shape[1] :]
            return result[0], (as_cache, as_cache)
        if context.method_name == "__call__" and isinstance(context.module, gemma.Module):
            stacked.append(result[1][0])
        return result

    with mock.patch.object(jax.nn, "softmax", noted_softmax), nn.intercept_methods(intercept):
        step()
    (layers,) = stacked
    return layers.mean(axis=0)[:, :, 0]
