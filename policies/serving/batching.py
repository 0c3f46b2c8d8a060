"""Share one model among many episodes, without any of them affecting another's chunks.

In bfloat16 a row's result depends on the size of its batch and its place there, but not on what the
other rows hold. So every batch has one size, and a query's seed decides its slot.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from policies.serving.query import Query

log = logging.getLogger(__name__)
Reply = dict[str, np.ndarray]
"""(L, 14) `actions` and, from a model that gives them, the (steps, L, 14) `trace` and the (L, L) `attention`."""


class Model(Protocol):
    batch_size: int
    metadata: dict[str, Any]
    """Describes the loaded checkpoint. `load` replaces it rather than editing it.

    It may name the `cameras` that the model reads (by default all), how many numbers of the `objects`' state (none),
    and how many earlier steps, as `history` (none).
    """

    def load(self, folder: Path, task: str | None) -> None: ...

    def predict(self, queries: Mapping[int, Query]) -> dict[int, Reply]:
        """Map each occupied slot to its reply."""
        ...


class CheckpointChanged(Exception):
    """The query was meant for a checkpoint that has since been swapped out."""


@dataclass(frozen=True, eq=False)
class _Ticket:
    query: Query
    metadata: dict[str, Any]
    chunk: Future[Reply] = field(default_factory=Future)


class Batcher:
    """Runs whatever is waiting as soon as the model is free; it never waits for a batch to fill."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._in_use = threading.Lock()
        self._arrival = threading.Condition()
        self._waiting: list[_Ticket] = []
        threading.Thread(target=self._work, name="batcher", daemon=True).start()

    @property
    def metadata(self) -> dict[str, Any]:
        return self._model.metadata

    def submit(self, queries: Sequence[Query], metadata: dict[str, Any]) -> list[Future[Reply]]:
        """Queue queries together for the checkpoint that `metadata` describes. No other will answer them."""
        tickets = [_Ticket(query, metadata) for query in queries]
        with self._arrival:
            self._waiting += tickets
            self._arrival.notify()
        return [ticket.chunk for ticket in tickets]

    def load(self, folder: Path, task: str | None) -> None:
        """Swap checkpoints between two batches."""
        with self._in_use:
            self._model.load(folder, task)

    def _work(self) -> None:
        while True:
            batch = self._next_batch()
            with self._in_use:
                for slot, ticket in list(batch.items()):
                    if ticket.metadata != self.metadata:
                        batch.pop(slot).chunk.set_exception(CheckpointChanged())
                if batch:
                    self._run(batch)

    def _next_batch(self) -> dict[int, _Ticket]:
        """Take the longest-waiting query for each slot."""
        batch: dict[int, _Ticket] = {}
        with self._arrival:
            self._arrival.wait_for(lambda: self._waiting)
            for ticket in self._waiting:
                batch.setdefault(ticket.query.seed % self._model.batch_size, ticket)
            self._waiting = [ticket for ticket in self._waiting if ticket not in batch.values()]
        return batch

    def _run(self, batch: dict[int, _Ticket]) -> None:
        try:
            chunks = self._model.predict({slot: ticket.query for slot, ticket in batch.items()})
        except Exception as error:
            log.exception("A batch of %d failed.", len(batch))
            for slot, ticket in batch.items():
                if len(batch) == 1:
                    ticket.chunk.set_exception(error)
                else:  # alone, only the query at fault fails again
                    self._run({slot: ticket})
        else:
            for slot, ticket in batch.items():
                ticket.chunk.set_result(chunks[slot])
