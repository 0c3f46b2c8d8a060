"""One LeRobot checkpoint on disk, as `save_pretrained` leaves it. Reading it needs neither LeRobot nor Torch."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from policies.base import PolicyError

CONFIG, PREPROCESSOR, POSTPROCESSOR = "config.json", "policy_preprocessor.json", "policy_postprocessor.json"
SETTINGS = (CONFIG, PREPROCESSOR, POSTPROCESSOR)
TRAINING = "train_config.json"
STATE, OBJECTS, ACTION = "observation.state", "observation.environment_state", "action"
WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
SHARD_INDEX = "model.safetensors.index.json"
FLOATS = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    name: str
    """What messages call it."""
    listed: Collection[str]
    """The relative names of its files, downloaded or not."""

    @classmethod
    def in_folder(cls, folder: Path) -> Checkpoint:
        if not folder.is_dir():
            raise PolicyError(f"The checkpoint folder {folder} does not exist.")
        files = [path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file()]
        return cls(folder, str(folder), files)

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._json(CONFIG)

    @property
    def weights(self) -> list[str]:
        return sorted(filter(WEIGHTS.fullmatch, self.listed))

    @cached_property
    def others(self) -> list[str]:
        """Its settings, and the statistics and tokenizers that they name."""
        return sorted({file for name in (*SETTINGS, SHARD_INDEX, *self._named_files()) for file in self._under(name)})

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Check that the files are there, and blame them if what is read from them has another form."""
        try:
            self.check_files()
            yield
        except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise PolicyError(f"The {CONFIG} or processors of {self.name} are not LeRobot's: {error!r}.") from None

    def check_files(self) -> None:
        if not self.weights and "adapter_config.json" in self.listed:
            raise PolicyError(f"{self.name} holds only a PEFT adapter. Merge it into its base model, and save that.")
        if not self.weights:
            raise PolicyError(f"{self.name} has no weights: expected model.safetensors. Pickles are never read.")
        if lacking := [name for name in self._named_files() if not self._under(name)]:
            raise PolicyError(f"{self.name} lacks {lacking[0]}, which its processors need.")

    def steps(self, processor: str, *names: str) -> list[dict[str, Any]]:
        """Return a processor's steps: those with one of the `names`, or else all."""
        steps = self._json(processor).get("steps")
        if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
            raise PolicyError(f"{processor} of {self.name} lists no steps.")
        return [step for step in steps if not names or step.get("registry_name") in names]

    def statistics(self, step: dict[str, Any]) -> dict[str, dict[str, np.ndarray]]:
        """Return what a step has stored about each feature of the training data, such as its `mean`."""
        if not (name := step.get("state_file")):
            return {}
        try:
            tensors = _read_floats((self.folder / name).read_bytes())
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise PolicyError(f"{name} of {self.name} is damaged.") from None
        features: dict[str, dict[str, np.ndarray]] = {}
        for key, values in tensors.items():
            feature, _, statistic = key.rpartition(".")
            features.setdefault(feature, {})[statistic] = values
        return features

    def _named_files(self) -> list[str]:
        steps = self.steps(PREPROCESSOR) + self.steps(POSTPROCESSOR)
        named = [name for step in steps for name in (step.get("state_file"), *step.get("artifacts", {}).values())]
        return list(filter(None, named))

    def _under(self, name: str) -> list[str]:
        return [file for file in self.listed if Path(file).is_relative_to(name)]

    def _json(self, name: str) -> dict[str, Any]:
        if name not in self.listed:
            advice = "" if name == CONFIG else " LeRobot's migrate_policy_normalization adds it to an older checkpoint."
            raise PolicyError(f"{self.name} has no {name}.{advice}")
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise PolicyError(f"Cannot read {name} of {self.name}: {error}.") from None


def _read_floats(content: bytes) -> dict[str, np.ndarray]:
    """Read the tensors of a safetensors file: eight bytes of length, a JSON header, and then the data."""
    start = 8 + int.from_bytes(content[:8], "little")
    tensors = {}
    for name, entry in json.loads(content[8:start]).items():
        if dtype := FLOATS.get(entry.get("dtype")):
            begin, end = entry["data_offsets"]
            values = np.frombuffer(content, dtype, (end - begin) // np.dtype(dtype).itemsize, start + begin)
            tensors[name] = values.reshape(entry["shape"])
    return tensors
