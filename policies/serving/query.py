"""A request to the server, checked before it may join a batch."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pace_actions import END_EFFECTORS, JOINTS
from policies.base import CAMERAS
from policies.flow import Guidance
from policies.serving.wire import CAMERA_KEYS

MIN_PIXELS, MAX_PIXELS = 16, 2048
MAX_PROMPT_CHARACTERS = 2000
MAX_SEEDS = 1024


@dataclass(frozen=True)
class Query:
    state: np.ndarray
    """(14,) drive targets."""
    images: dict[str, np.ndarray]
    """(3, height, width) RGB under openpi's camera names: uint8, or floats from 0 to 1."""
    prompt: str
    seed: int
    guidance: Guidance | None = None
    objects: np.ndarray = field(default_factory=lambda: np.empty(0))
    previous: tuple[Query, ...] = ()
    """The steps just before, oldest first, for a model with a `history`."""
    end_effectors: np.ndarray = field(default_factory=lambda: np.empty(0))
    attention: bool = False
    """Whether the reply must hold it."""

    @classmethod
    def parse_all(cls, request: dict[str, Any], metadata: Mapping[str, Any]) -> list[Query]:
        """Return a query for each of the request's `seeds`, or its only one."""
        query, seeds = cls.parse(request, metadata), request.get("seeds")
        query = replace(query, attention=request.get("attention") is True)
        if history := metadata.get("history"):
            steps = request.get("previous")
            if not isinstance(steps, list) or len(steps) != history or not all(isinstance(x, dict) for x in steps):
                raise ValueError(f"'previous' must list the {history} step(s) before this one, each as a request")
            query = replace(query, previous=tuple(cls.parse(step, metadata) for step in steps))
        if seeds is None:
            return [query]
        if not isinstance(seeds, list) or not 1 <= len(seeds) <= MAX_SEEDS or not all(map(_is_seed, seeds)):
            raise ValueError(f"'seeds' must list 1 to {MAX_SEEDS} whole numbers, 0 or more")
        return [replace(query, seed=seed) for seed in seeds]

    @classmethod
    def parse(cls, request: dict[str, Any], metadata: Mapping[str, Any]) -> Query:
        """Raise ValueError for anything the model cannot take. A request without a seed gets a random one."""
        images, prompt = request.get("images"), request.get("prompt")
        seed = request.get("seed", secrets.randbits(32))
        keys = [CAMERA_KEYS[camera] for camera in metadata.get("cameras", CAMERAS)]
        if isinstance(prompt, np.ndarray) and prompt.size == 1:
            prompt = prompt.item()

        state = _numbers(request, "state", JOINTS.width)
        objects = _numbers(request, "objects", metadata["objects"]) if metadata.get("objects") else np.empty(0)
        if not isinstance(prompt, str) or len(prompt) > MAX_PROMPT_CHARACTERS:
            raise ValueError(f"'prompt' must be text of at most {MAX_PROMPT_CHARACTERS} characters")
        if not _is_seed(seed):
            raise ValueError("'seed' must be a whole number, 0 or more")
        if not isinstance(images, dict):
            raise ValueError(f"'images' must be a map with {', '.join(keys)}")
        guidance = None if request.get("guidance") is None else Guidance.parse(request["guidance"], JOINTS.width)
        poses = (
            _numbers(request, "end_effectors", END_EFFECTORS.width) if metadata.get("end_effectors") else np.empty(0)
        )
        return cls(state, {key: _image(images, key) for key in keys}, prompt, seed, guidance, objects, (), poses)


def _is_seed(value: object) -> bool:
    return type(value) is int and value >= 0


def _numbers(request: dict[str, Any], key: str, count: int) -> np.ndarray:
    found = request.get(key)
    if isinstance(found, list) and all(isinstance(value, int | float) for value in found):
        found = np.array(found, dtype=float)
    if not isinstance(found, np.ndarray) or found.shape != (count,) or not _is_finite(found):
        raise ValueError(f"{key!r} must be {count} finite numbers")
    return found


def _is_finite(array: np.ndarray) -> bool:
    return array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


def _image(images: dict[str, Any], key: str) -> np.ndarray:
    image = images.get(key)
    if not isinstance(image, np.ndarray):
        raise ValueError(f"'images' lacks an array under {key!r}")
    if image.ndim != 3 or len(image) != 3 or not all(MIN_PIXELS <= n <= MAX_PIXELS for n in image.shape[1:]):
        raise ValueError(
            f"{key!r} must be (3, height, width) with sides of {MIN_PIXELS} to {MAX_PIXELS} pixels, not {image.shape}"
        )
    if image.dtype != np.uint8 and not (image.dtype.kind == "f" and 0 <= image.min() <= image.max() <= 1):
        raise ValueError(f"{key!r} must hold uint8, or floats from 0 to 1")
    return image
