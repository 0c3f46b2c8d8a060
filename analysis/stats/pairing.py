"""Differences between runs on the episodes that both have. Every paired difference in a report comes from here."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.load.runs import Run, Stop
from analysis.load.settings import split
from analysis.stats import intervals
from analysis.stats.intervals import Scenes
from analysis.wording import MEAN, listed
from records import digest, sequential
from records.rates import Estimate
from records.sequential import LEVEL

Pair = tuple[Run, Run]
"""Two runs on one task. A difference is the first minus the second."""
UNDECIDED = "undecided"
STOPPED = (
    "A comparison that was stopped early has its sweep's wider interval on whole rounds, and any verdict that it gave."
)
BATCH = 50_000  # episodes that are matched at a time, which bounds memory


@dataclass(frozen=True)
class Difference(Estimate):
    """A mean over tasks. A difference in success is a fraction."""

    p: float
    standard_error: float
    pairs: Sequence[Pair]
    """Those that it is over."""
    episodes: int
    higher: int
    """The tasks on which the first run did better."""
    lower: int
    invalid: int
    """Of both runs, among the episodes that they share."""
    stopped: sequential.Comparison | None = None
    """The stopping rule's comparison, if the results themselves decided how many episodes ran."""

    @property
    def finished(self) -> bool:
        return all(run.finished for pair in self.pairs for run in pair)


def pairs_of(first: Mapping[str, Run], second: Mapping[str, Run]) -> list[Pair]:
    """Return two rules' runs on the tasks that both have."""
    return [(run, second[task]) for task, run in first.items() if task in second and run.paired]


def generator(task: str, purpose: str) -> np.random.Generator:
    """Seed by name, so that an interval does not move when other jobs join the report."""
    return np.random.default_rng(int(digest([task, purpose]), 16))


class Pairing:
    """The scene-by-scene changes of many pairs, from which differences over any of them are then taken."""

    def __init__(self, pairs: Iterable[Pair], metrics: Sequence[str] = ("success",)) -> None:
        self.changes: dict[tuple[Pair, str], Scenes] = {}
        """By pair and metric, for those that share an episode on which it was measured."""
        self._invalid: dict[Pair, int] = {}
        unique = list(dict.fromkeys(pairs))
        ends = dict(zip(unique, np.cumsum([len(run.episodes) for run, _ in unique]), strict=True))
        for batch in split(unique, lambda pair: ends[pair] // BATCH):
            self._add(batch, metrics)

    def difference(
        self,
        pairs: Sequence[Pair],
        metric: str = "success",
        *,
        seed: str = MEAN,
        rng: np.random.Generator | None = None,
    ) -> Difference | None:
        """Return the mean over `pairs`, or over their largest part if they must be judged in `parts`.

        Its random draws are seeded by the name `seed`, unless `rng` is given.
        """
        pairs = [pair for pair in pairs if (pair, metric) in self.changes]
        if not pairs:
            return None
        binary = metric == "success"
        if binary and _stops(pairs):
            pairs = self.parts(pairs)[0]
        changes = [self.changes[pair, metric] for pair in pairs]
        resampled = None if rng else [self._resampled[pair, metric] for pair in pairs]
        found = intervals.paired_difference(changes, rng or generator(seed, metric), binary=binary, resampled=resampled)
        means = [change.mean for change in changes]
        difference = Difference(
            **vars(found),
            pairs=pairs,
            episodes=int(sum(change.counts.sum() for change in changes)),
            higher=sum(mean > 0 for mean in means),
            lower=sum(mean < 0 for mean in means),
            invalid=sum(self._invalid[pair] for pair in pairs),
        )
        return _as_stopped(difference) if binary and _stops(pairs) else difference

    def parts(self, pairs: Sequence[Pair]) -> list[list[Pair]]:
        """Part the tasks by the sweep that stopped them early, if any did. The part with most episodes comes first.

        Each such sweep judged its own tasks on its own rounds. Mixed with others, they would cut all to the shortest.
        """
        left = [pair for pair in pairs if (pair, "success") in self.changes]
        sweeps = sorted({stop.tasks for stop in _stops(left)}, key=lambda tasks: (-len(tasks), sorted(tasks)))
        parts = []
        for tasks in sweeps:
            parts.append([pair for pair in left if pair[0].task in tasks])
            left = [pair for pair in left if pair[0].task not in tasks]
        # Older records do not list their sweep's tasks, but those all stopped at the same length.
        parts += split(left, lambda pair: min((stop.episodes for stop in _stops([pair])), default=None))
        parts = [part for part in parts if part]
        return sorted(parts, key=lambda part: -sum(self.changes[pair, "success"].counts.sum() for pair in part))

    def _add(self, pairs: list[Pair], metrics: Sequence[str]) -> None:
        firsts, seconds = (_stacked(runs, [*metrics, "invalid"]) for runs in zip(*pairs, strict=True))
        both = firsts.merge(seconds, on=["pair", "scene", "repeat"], suffixes=("", "_other"))
        changes = {metric: both[metric] - both[f"{metric}_other"] for metric in metrics}
        changes["invalid"] = both["invalid"].fillna(0) + both["invalid_other"].fillna(0)
        by_scene = pd.DataFrame(changes).groupby([both["pair"], both["scene"]])
        sums = by_scene.sum()
        owners, seeds = (sums.index.get_level_values(name).to_numpy() for name in ("pair", "scene"))
        totals, counts = sums.to_numpy(), by_scene.count().to_numpy()
        starts = np.searchsorted(owners, np.arange(len(pairs) + 1))
        for pair, start, end in zip(pairs, starts, starts[1:], strict=False):
            self._invalid[pair] = int(totals[start:end, -1].sum())
            for column, metric in enumerate(metrics):
                known = start + np.flatnonzero(counts[start:end, column])
                if len(known):
                    self.changes[pair, metric] = Scenes(totals[known, column], counts[known, column], seeds[known])

    @cached_property
    def _resampled(self) -> dict[tuple[Pair, str], np.ndarray]:
        """Each change's means over redrawn scenes. A task's changes share their draws, which are the slow part."""
        found: dict[tuple[Pair, str], np.ndarray] = {}
        for keys in split(self.changes, lambda key: (key[0][0].task, len(self.changes[key].counts))):
            rng = generator(keys[0][0][0].task, "scenes")
            found |= dict(zip(keys, intervals.resample([self.changes[key] for key in keys], rng), strict=True))
        return found


def _stacked(runs: Sequence[Run], columns: list[str]) -> pd.DataFrame:
    """Return the runs' episodes in one frame, with each run's position as `pair`."""
    stacked = {name: np.concatenate([run.column(name) for run in runs]) for name in ("scene", "repeat", *columns)}
    return pd.DataFrame(stacked | {"pair": np.repeat(np.arange(len(runs)), [len(run.episodes) for run in runs])})


def _stops(pairs: Sequence[Pair]) -> list[Stop]:
    return [run.stop for pair in pairs for run in pair if run.stop]


def _as_stopped(ordinary: Difference) -> Difference:
    """An ordinary interval would be too narrow. Return the stopping rule's, on the rounds that the sweep judged."""
    stop = min(_stops(ordinary.pairs), key=lambda stop: (stop.level, stop.margin))
    tasks = [(_first_tries(first), _first_tries(second)) for first, second in ordinary.pairs]
    comparison = sequential.compare(tasks, stop.level, stop.margin)
    leads = [sum(first[index] - second[index] for index in range(comparison.rounds)) for first, second in tasks]
    return replace(
        ordinary,
        **vars(comparison.estimate()),
        p=comparison.p_value(),
        episodes=comparison.rounds * len(tasks),
        standard_error=ordinary.standard_error * math.sqrt(ordinary.episodes / max(comparison.rounds * len(tasks), 1)),
        higher=sum(lead > 0 for lead in leads),
        lower=sum(lead < 0 for lead in leads),
        stopped=comparison,
    )


def _first_tries(run: Run) -> sequential.Outcomes:
    episodes = run.episodes[run.episodes["repeat"] == 0]
    return dict(zip(episodes["episode"].tolist(), episodes["success"].astype(bool).tolist(), strict=True))


def judge(family: Sequence[Difference | None]) -> list[dict[str, Any]]:
    """Return `p`, `p_holm` and `verdict` for each of the differences that are read together.

    A comparison that a stopped sweep made keeps its verdict, and its p-value is corrected for that sweep's comparisons.
    Any other with a stopped job is corrected for the family too.
    """
    corrected = iter(intervals.holm([found.p for found in family if found]))
    rows: list[dict[str, Any]] = []
    for found in family:
        if found is None:
            rows.append({"p": math.nan, "p_holm": math.nan, "verdict": None})
            continue
        p_holm = float(next(corrected))
        p_swept = min(1.0, found.p * LEVEL / found.stopped.level) if found.stopped else 0.0
        p_holm = max(p_holm, p_swept)
        if found.stopped and any(map(_was_swept, found.pairs)):
            p_holm, verdict = p_swept, found.stopped.verdict or UNDECIDED
        elif p_holm < LEVEL:
            verdict = "higher" if found.value > 0 else "lower"
        else:
            verdict = UNDECIDED
        rows.append({"p": found.p, "p_holm": p_holm, "verdict": verdict})
    return rows


def _was_swept(pair: Pair) -> bool:
    """Say whether it sets a stopped rule against its sweep's reference."""
    first, second = (run.original_name.partition(" (")[0] for run in pair)  # without the marks that a report adds
    against = zip(pair, (second, first), strict=True)
    return first != second and any(run.stop and run.stop.reference == other for run, other in against)


def stopping_note(differences: Iterable[tuple[str, Difference | None, int]]) -> str:
    """Return what a caption must say of early stops, given each row's name, difference and number of tasks."""
    found = [(name, difference, tasks) for name, difference, tasks in differences if difference]
    partial = [f"{name} ({len(one.pairs)} of {tasks})" for name, one, tasks in found if len(one.pairs) < tasks]
    sentences = []
    if any(difference.stopped for _, difference, _ in found):
        sentences.append(STOPPED)
    if partial:
        sentences.append(f"The difference is over only some of the tasks for {listed(partial)}.")
    return " ".join(sentences)
