"""Keep each process on the GPU that the layout gave it.

Left to itself, Ray packs shares onto the fullest card that has room, and gives a freed share to whoever is waiting.
So each card is reserved whole, and has one seat for each of its servers and simulators.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from runners.cluster.layout import Layout
from runners.cluster.processes import Process, RayProcess


@dataclass
class Seat:
    card: Any
    """Ray's placement group, which moves to another node if its own is lost."""
    share: float
    home: str | None
    process: RayProcess | None = None

    def spawn(self) -> Process:
        self.process = RayProcess(0, self.share, self.home, self.card)  # the card holds the cores
        return self.process


class Seats:
    def __init__(self, layout: Layout, home: str | None) -> None:
        from ray.util.placement_group import placement_group

        self._cards = [placement_group([{"GPU": 1, "CPU": card.cpus}]) for card in layout.cards]
        self.for_servers: list[Seat] = []
        self._for_workers: list[Seat] = []
        for card, group in zip(layout.cards, self._cards, strict=True):
            self.for_servers += [Seat(group, layout.gpus_per_server, home) for _ in range(card.servers)]
            self._for_workers += [Seat(group, layout.gpus_per_worker, home) for _ in range(card.workers)]

    def spawn_worker(self) -> Process:
        return next(seat for seat in self._for_workers if seat.process is None or seat.process.is_killed).spawn()

    def close(self) -> None:
        from ray.util.placement_group import remove_placement_group

        for card in self._cards:
            remove_placement_group(card)
