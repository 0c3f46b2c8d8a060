"""Load a policy and its processors with LeRobot, and check that it really did. Imports only in its environment."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import torch
from safetensors import safe_open

from lerobot.configs import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from policies.base import PolicyError
from policies.lerobot.layout import PREPROCESSOR, Checkpoint

BLOCK = 2**22  # numbers that are summed at once, which bounds the memory
INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}  # by their bytes


def load_policy(checkpoint: Checkpoint, device: str) -> Any:
    """Return the policy, set to predict as far ahead as it was trained to."""
    config = PreTrainedConfig.from_pretrained(checkpoint.folder)
    config.device = device
    if config.type == "diffusion":  # its horizon starts at the oldest observation
        config.n_action_steps = config.horizon - config.n_obs_steps + 1
    elif hasattr(config, "chunk_size"):
        config.n_action_steps = config.chunk_size
    # The first is a way to execute chunks, and the second a download that the weights would overwrite.
    for name in "temporal_ensemble_coeff", "pretrained_backbone_weights":
        if hasattr(config, name):
            setattr(config, name, None)
    # Compiling takes minutes at each swap, and picks kernels by timing them, so chunks would differ between runs.
    for name, value in list(vars(config).items()):
        if "compile" in name and value is True:
            setattr(config, name, False)
    policy = get_policy_class(config.type).from_pretrained(checkpoint.folder, config=config, strict=True)
    # Where a policy's chunks need more than one observation, LeRobot may also raise.
    if config.type != "diffusion" and not policy.chunk_inference_spec().current_observation_only:
        raise PolicyError(
            f"{checkpoint.name} is a {config.type} that remembers earlier steps, and the server gives each query "
            "only the present observation. To run it with its memory, wrap it in a class with policy=custom."
        )
    _check_loaded(policy, checkpoint)
    return policy.eval()


def load_processors(checkpoint: Checkpoint, config: Any) -> tuple[Any, Any]:
    moves = checkpoint.steps(PREPROCESSOR, "device_processor")  # to the device that it was trained on
    overrides = {"device_processor": {"device": config.device}} if moves else {}
    return make_pre_post_processors(config, str(checkpoint.folder), preprocessor_overrides=overrides)


def _check_loaded(policy: Any, checkpoint: Checkpoint) -> None:
    """Some policies only print that loading failed.

    Loaders also rename, tie, cast and transpose tensors, so this goes by values, in any order.
    """
    dtypes = defaultdict(set)
    for parameter in policy.parameters():
        dtypes[parameter.numel()].add(parameter.dtype)
    stored = set()
    for name in checkpoint.weights:
        with safe_open(checkpoint.folder / name, "pt") as file:
            for tensor in map(file.get_tensor, file.keys()):
                stored |= {_checksum(tensor, dtype) for dtype in dtypes[tensor.numel()]}
    for name, parameter in policy.named_parameters():
        if _checksum(parameter, parameter.dtype) not in stored:
            raise PolicyError(f"LeRobot did not load the tensor {name} from {checkpoint.name}.")
        if parameter.isnan().any():
            raise PolicyError(f"The tensor {name} of {checkpoint.name} holds NaN.")


def _checksum(tensor: torch.Tensor, dtype: torch.dtype) -> tuple[torch.dtype, int, int]:
    """Add up the numbers' bits as integers, which unlike a sum of floats is the same in any order."""
    blocks = tensor.detach().flatten().split(BLOCK)
    total = sum(int(block.to(dtype).view(INTEGERS[dtype.itemsize]).sum()) for block in blocks)
    return dtype, tensor.numel(), total % 2**64
