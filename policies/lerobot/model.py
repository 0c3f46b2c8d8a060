"""A LeRobot policy between its own processors. Imports only in LeRobot's environment."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pace_actions import END_EFFECTORS, JOINTS, SPACES, ActionSpace
from policies.base import PolicyError, ServerError
from policies.lerobot.cameras import CameraNames
from policies.lerobot.checkpoints import LeRobotCheckpoints
from policies.lerobot.frames import RENDERED
from policies.lerobot.interface import Interface, read_interface
from policies.lerobot.layout import OBJECTS, STATE, Checkpoint
from policies.lerobot.loading import load_policy, load_processors
from policies.serving.batching import Reply
from policies.serving.libraries import installed_version
from policies.serving.query import Query
from policies.serving.wire import CAMERA_KEYS


class LeRobotModel:
    """Answers one query at a time. Policies draw from Torch's global generator, which rows of a batch would share."""

    batch_size = 1

    def __init__(
        self,
        folder: Path,
        task: str | None,
        device: str,
        camera_names: CameraNames,
        cache_dir: Path | None,
        space: ActionSpace,
    ) -> None:
        self.metadata: dict[str, Any] = {}
        self._device, self._camera_names, self._cache_dir = device, camera_names, cache_dir
        self._space = space
        self._pipeline: _Pipeline | None = None
        self.load(folder, task)

    def load(self, folder: Path, task: str | None) -> None:
        """Swap in any other checkpoint, of any type. A PolicyError leaves the old one served."""
        checkpoint = Checkpoint.in_folder(folder)
        interface = read_interface(checkpoint, self._camera_names, self._space)
        digests = LeRobotCheckpoints(folder, self._cache_dir).describe(task or "")
        if self._pipeline:
            self._pipeline.policy.to("cpu")  # so that a GPU never holds two checkpoints
        try:
            self._pipeline, length = _tried_pipeline(checkpoint, interface, self._device)
        finally:
            if self._pipeline:
                self._pipeline.policy.to(self._device)
        self.metadata = {
            "task": task,
            "model": interface.type,
            "action_horizon": length,
            "action_dim": self._space.width,
            "action_space": self._space.served_as,
            "end_effectors": interface.reads_poses,
            "noise_seeded": True,
            "gives": list(interface.gives),
            "cameras": list(interface.cameras),
            "objects": interface.objects,
            "history": interface.history,
            "checkpoint": digests,
            "device": self._device,
            "library": installed_version("lerobot"),
            "framework": f"Torch {torch.__version__}",
        }

    def predict(self, queries: Mapping[int, Query]) -> dict[int, Reply]:
        assert self._pipeline is not None
        return {slot: {"actions": self._pipeline.chunk(query)} for slot, query in queries.items()}


@dataclass(frozen=True)
class _Pipeline:
    interface: Interface
    policy: Any
    before: Any
    after: Any

    def chunk(self, query: Query) -> np.ndarray:
        if query.guidance:
            raise ValueError("LeRobot policies are not guided")
        for part in self.policy, self.before, self.after:
            part.reset()  # queries come from many episodes
        torch.manual_seed(query.seed % 2**64)
        config = self.policy.config
        with torch.no_grad(), torch.autocast(config.device, enabled=config.use_amp):
            # The present comes last, because relative actions start from the last state that was preprocessed.
            steps = [self.before(self._observation(step)) for step in (*query.previous, query)]
            batch = steps[-1]
            if self.interface.type == "diffusion":
                batch = {key: torch.stack([step[key] for step in steps], dim=1) for key in config.input_features}
            return self.after(self.policy.predict_action_chunk(batch))[0].float().cpu().numpy()

    def _observation(self, query: Query) -> dict[str, Any]:
        state = query.end_effectors if self.interface.reads_poses else query.state
        tensors = {STATE: torch.tensor(state, dtype=torch.float32)[None]}
        if self.interface.objects:
            tensors[OBJECTS] = torch.tensor(query.objects, dtype=torch.float32)[None]
        for key, camera in self.interface.images.items():
            pixels = query.images[CAMERA_KEYS[camera]]
            image = torch.tensor(pixels, dtype=torch.float32)[None] / (255 if pixels.dtype == np.uint8 else 1)
            if (size := self.interface.sizes.get(key)) and size != image.shape[2:]:
                image = torch.nn.functional.interpolate(image, size, mode="bilinear", antialias=True)
                image = image.clamp(0, 1)  # rounding can pass 1, which X-VLA takes for a picture in bytes
            tensors[key] = image
        return tensors | {"task": [query.prompt]}


def _tried_pipeline(checkpoint: Checkpoint, interface: Interface, device: str) -> tuple[_Pipeline, int]:
    """Return a pipeline that has answered one query, and the length of its chunks."""
    black = {key: np.zeros((3, *RENDERED), np.uint8) for key in CAMERA_KEYS.values()}
    query = Query(np.zeros(JOINTS.width), black, "warm up", seed=0, objects=np.zeros(interface.objects))
    query, width = replace(query, end_effectors=np.zeros(END_EFFECTORS.width)), SPACES[interface.actions].width
    try:
        policy = load_policy(checkpoint, device)
        pipeline = _Pipeline(interface, policy, *load_processors(checkpoint, policy.config))
        chunk = pipeline.chunk(replace(query, previous=(query,) * interface.history))
    except (PolicyError, MemoryError, torch.OutOfMemoryError):
        raise  # a lack of memory is the machine's fault, and not the checkpoint's
    except ImportError as error:  # LeRobot names the extra that this type of policy needs
        raise ServerError(str(error)) from error
    except Exception as error:  # LeRobot and its libraries raise many kinds
        reason = " ".join(str(error).split())[:300]
        raise PolicyError(f"LeRobot cannot run {checkpoint.name} (with {version('lerobot')}): {reason}") from error
    if chunk.shape[1:] != (width,):
        raise PolicyError(f"{checkpoint.name} gives chunks of shape {chunk.shape}, not (steps, {width}).")
    return pipeline, len(chunk)
