"""Which files make a task's LeRobot checkpoint."""

from __future__ import annotations

from policies.base import PolicyError
from policies.checkpoints import Checkpoints, Files
from policies.lerobot.layout import CONFIG, SETTINGS, Checkpoint

SAVED_AS = "pretrained_model"  # by LeRobot's training script


class LeRobotCheckpoints(Checkpoints):
    def find(self, task: str) -> Checkpoint:
        """Return the task's checkpoint. From the Hub, all but the weights are downloaded."""
        source, prefix = self.source, self._prefix(task)
        listed = [name.removeprefix(prefix) for name in source.under(prefix)]
        checkpoint = Checkpoint(source.root / prefix, f"{source.id}/{prefix}".rstrip("/"), listed)
        source.ensure(prefix + name for name in SETTINGS if name in listed)
        source.ensure(prefix + name for name in checkpoint.others)
        return checkpoint

    def files(self, task: str) -> Files:
        prefix, checkpoint = self._prefix(task), self.find(task)
        parts = {"weights": checkpoint.weights, "settings": checkpoint.others}
        return Files(prefix, {part: {name: prefix + name for name in names} for part, names in parts.items()})

    def _prefix(self, task: str) -> str:
        for prefix in "", f"{SAVED_AS}/", f"{task}/", f"{task}/{SAVED_AS}/":
            if self.source.has(prefix + CONFIG):
                return prefix
        raise PolicyError(
            f"{self.source.id} has no LeRobot checkpoint for {task}: expected {CONFIG} in it, in {SAVED_AS}/ or in "
            f"{task}/. Of a training run, name one checkpoint, such as checkpoints/last."
        )
