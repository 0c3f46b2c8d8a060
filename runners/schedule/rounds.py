"""`until=decided`: which jobs run how far. That depends on their records alone, and on no worker or order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import records
from envs.scenes import SCENES
from records.sequential import LEVEL, Comparison, Outcomes, compare, next_stop
from runners.config.specs import JobSpec, UntilOptions
from runners.plan.comparisons import Pairing


@dataclass
class Question:
    pairing: Pairing
    comparison: Comparison
    """On all the rounds that the records hold, as the report has it. Earlier sweeps may have left more than `asked`."""
    asked: int = 0
    """The rounds that this sweep has asked for. Only they count towards stopping, so a resumed sweep stops alike."""
    blocked: bool = False
    """Whether an episode that it needs has failed."""

    @property
    def specs(self) -> tuple[JobSpec, ...]:
        return self.pairing.references + self.pairing.others

    @property
    def cap(self) -> int:
        """Later episodes repeat the scenes, and so are not independent evidence."""
        return min(SCENES, *(spec.episodes for spec in self.specs))

    @property
    def is_open(self) -> bool:
        decided_in = self.comparison.decided_in
        is_decided = decided_in is not None and decided_in <= self.asked
        return not (is_decided or self.blocked) and self.asked < self.cap


class Rounds:
    def __init__(self, pairings: list[Pairing], until: UntilOptions) -> None:
        self._level, self._margin = LEVEL / len(pairings), until.margin
        self.questions = [Question(pairing, compare([], self._level, self._margin)) for pairing in pairings]
        tasks = sorted({spec.task.name for pairing in pairings for spec in pairing.references})
        self.provenance = {"reference": until.reference, "margin": until.margin, "level": self._level, "tasks": tasks}

    def batches(self, folder_of: Callable[[JobSpec], Path | None]) -> Iterator[dict[JobSpec, int]]:
        """Yield how many episodes each job needs next. The caller runs them before it asks again."""
        stop = 0
        while still_open := [question for question in self.questions if question.is_open]:
            stop, needed = next_stop(stop, SCENES), dict[JobSpec, int]()
            for question in still_open:
                needed |= {spec: max(min(stop, question.cap), needed.get(spec, 0)) for spec in question.specs}
            yield needed
            self._read_results(folder_of)
            for question in still_open:
                question.asked = min(stop, question.cap)
                question.blocked = question.comparison.rounds < question.asked

    def _read_results(self, folder_of: Callable[[JobSpec], Path | None]) -> None:
        """Closed questions are read too, since a job that ran on for another question may have added rounds."""
        outcomes = cache(lambda spec: _outcomes(folder_of(spec)))
        for question in self.questions:
            pairs = zip(question.pairing.references, question.pairing.others, strict=True)
            tasks = [(outcomes(reference), outcomes(other)) for reference, other in pairs]
            question.comparison = compare(tasks, self._level, self._margin)


def _outcomes(folder: Path | None) -> Outcomes:
    episodes = records.read_episodes(folder) if folder else ()
    return {episode.episode: episode.success for episode in episodes if episode.repeat == 0}
