"""An interval on a paired difference in success that holds however often it is looked at. See docs/analysis.md.

It is a betting test (Waudby-Smith and Ramdas, arXiv 2010.09686), averaged over fixed stakes. A round is one scene
of every task. Tasks differ, so a single bet need not be fair, but a whole round's product is, by the inequality of
the arithmetic and geometric means. That is why it looks only at the ends of rounds.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from records.rates import Estimate

LEVEL = 0.05
STAKES = (0.03, 0.05, 0.08, 0.12, 0.18, 0.27, 0.4, 0.6, 0.9)  # shares of the capital
BISECTIONS = 20
FIRST_ROUNDS, GROWTH = 5, 0.25
Tally = tuple[int, int, int]
"""Scenes that only the other rule solved, that both or neither did, and that only this one did."""
Outcomes = Mapping[int, bool]
"""Whether each episode of a job succeeded, by its index. Repeats of a scene are left out: they are not independent."""


@dataclass
class Comparison:
    """One rule minus another. `level` is this comparison's share of the chance of a false verdict."""

    level: float = LEVEL
    margin: float = 0.02
    verdict: str | None = None
    """`higher`, `lower` or `alike`, once it is known. It never changes after that."""
    decided_in: int | None = None
    """The round in which the verdict was reached."""
    tallies: list[Tally] = field(default_factory=list)
    """The running totals at the end of each round."""
    _above_minus_margin: bool = False
    _below_margin: bool = False

    def add_round(self, differences: Iterable[int]) -> None:
        """Take each task's difference in success on its next scene: −1, 0 or 1."""
        counts = list(self.tallies[-1] if self.tallies else (0, 0, 0))
        for difference in differences:
            counts[difference + 1] += 1
        self.tallies.append(tally := (counts[0], counts[1], counts[2]))
        if self.verdict is None:
            self._above_minus_margin |= self._exceeds(tally, -self.margin)
            self._below_margin |= self._exceeds(tally[::-1], -self.margin)
            if self._exceeds(tally, 0) or self._exceeds(tally[::-1], 0):
                self.verdict = "higher" if tally[2] > tally[0] else "lower"
            elif self._above_minus_margin and self._below_margin:
                self.verdict = "alike"
            self.decided_in = self.rounds if self.verdict else None

    @property
    def rounds(self) -> int:
        return len(self.tallies)

    def estimate(self) -> Estimate:
        """Return the mean difference, and the values that no round so far has ruled out."""
        if not self.tallies:
            return Estimate(0.0, -1.0, 1.0)
        lost, _, won = last = self.tallies[-1]
        mean = (won - lost) / sum(last)
        low, high = self._bound(self.tallies), -self._bound([tally[::-1] for tally in self.tallies])
        return Estimate(mean, min(low, mean), max(high, mean))

    def p_value(self) -> float:
        """Return the smallest level at which some round would have ruled out a difference of zero."""
        best = max((_log_capital(side, 0) for tally in self.tallies for side in (tally, tally[::-1])), default=0)
        return min(1.0, 2 * math.exp(-best))

    def _exceeds(self, tally: Tally, mean: float) -> bool:
        return _log_capital(tally, mean) >= math.log(2 / self.level)

    def _bound(self, tallies: list[Tally]) -> float:
        low = -1 + 1e-9
        for tally in reversed(tallies):  # the latest is usually the tightest, and then the others are quick
            high = 1.0
            for _ in range(BISECTIONS if self._exceeds(tally, low) else 0):
                middle = (low + high) / 2
                low, high = (middle, high) if self._exceeds(tally, middle) else (low, middle)
        return low


def compare(tasks: Sequence[tuple[Outcomes, Outcomes]], level: float, margin: float) -> Comparison:
    """Compare two rules on every round that both have finished on all `tasks`. `margin` is in points.

    This is where the sweep and the report both get their verdict.
    """
    comparison = Comparison(level, margin / 100)
    while tasks and all(comparison.rounds in outcomes for pair in tasks for outcomes in pair):
        episode = comparison.rounds
        comparison.add_round(first[episode] - second[episode] for first, second in tasks)
    return comparison


def next_stop(rounds: int, cap: int) -> int:
    """Return the round up to which to run next. Rounds go in growing batches, since each loads every checkpoint."""
    return min(rounds + max(FIRST_ROUNDS, int(GROWTH * rounds)), cap)


def _log_capital(tally: Tally, mean: float) -> float:
    """Return the log of what one unit has become by betting that the difference is above `mean`."""
    logs = [
        sum(count * math.log(1 - stake + stake * outcome / (1 + mean)) for outcome, count in enumerate(tally))
        for stake in STAKES
    ]
    return (most := max(logs)) + math.log(sum(math.exp(value - most) for value in logs) / len(logs))
