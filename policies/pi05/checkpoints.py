"""Which files make a task's π0.5 checkpoint."""

from __future__ import annotations

from collections.abc import Iterable

from policies.base import PolicyError
from policies.checkpoints import Checkpoints, Files
from policies.pi05.layout import ASSETS, NORM_STATS, PARAMS, TOKENIZER, check_norm_stats, find_norm_stats


class Pi05Checkpoints(Checkpoints):
    def files(self, task: str) -> Files:
        source = self.source
        prefix = "" if source.under(f"{PARAMS}/") else f"{task}/"
        weights = {name.removeprefix(prefix): name for name in source.under(f"{prefix}{PARAMS}/")}
        if not weights:
            found = ", ".join(sorted(name for name in source.folders() if source.under(f"{name}/{PARAMS}/")))
            raise PolicyError(
                f"{source.id} has no checkpoint for {task} ({task}/{PARAMS}/). It has: {found or 'none'}."
            )
        assets = [name.removeprefix(prefix) for name in source.under(f"{prefix}{ASSETS}/")]
        norm_stats = prefix + find_norm_stats(f"{source.id}/{prefix}", assets)
        # Its own, or else the one that it shares with the checkpoints beside it.
        places = filter(source.has, [prefix + TOKENIZER, TOKENIZER if prefix else f"../{TOKENIZER}"])
        tokenizer = dict(zip([TOKENIZER], places, strict=False))
        return Files(prefix, {"weights": weights, "norm_stats": {NORM_STATS: norm_stats}, "tokenizer": tokenizer})

    def check(self, tasks: Iterable[str]) -> None:
        """Raise PolicyError unless every task has weights and sound norm stats."""
        found = {files.prefix: files.parts["norm_stats"][NORM_STATS] for files in map(self.files, tasks)}
        self.source.ensure(found.values())
        for prefix, name in found.items():
            check_norm_stats(f"{self.source.id}/{prefix}", self.source.root / name)
