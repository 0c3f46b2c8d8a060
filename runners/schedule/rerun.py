"""Before a job with a user's class is reused or extended, play one of its stored episodes again.

No hash sees all that a class can read. This notices whatever has changed, if it changes that episode. A new job
has no episodes, so its policy is checked on another rule's, beside which a report would put it.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import records
from runners.config.specs import Extras, Stages
from runners.episode.play import Result
from runners.errors import Fault
from runners.kinds.rules.recorded import RecordedRule
from runners.plan.planner import JobPlan, Play
from runners.progress import Progress

STAGE = "Checking stored episodes"


class ChangedError(Exception):
    """The stored episodes are not those that the job would give now, or that could not be checked."""


async def check_stored(plan: JobPlan, folder: Path, play: Play, progress: Progress) -> None:
    """Raise ChangedError if `folder`'s episodes are shown to be another experiment's."""
    if stored := _at_hand(plan, folder):
        await _check(plan, folder, _longest(stored), play, progress)


async def check_policy(plan: JobPlan, folder: Path, play: Play, progress: Progress) -> None:
    """Do the same for a job that has the plan's policy and another rule, whose recorded horizons stand in for it."""
    plain = [one for one in _at_hand(plan, folder) if one.horizons and one.samples == one.calls and not one.clipped]
    if plain:
        episode, settings = _longest(plain), records.read_job(folder).settings
        stages = {name: kind for name, kind in plan.stages.by_name().items() if settings.get(name)}
        stages["rule"] = RecordedRule(horizons=episode.horizons)
        await _check(replace(plan, stages=Stages(**stages)), folder, episode, play, progress)


def _at_hand(plan: JobPlan, folder: Path) -> list[records.Episode]:
    return [episode for episode in records.read_episodes(folder) if episode.episode in plan.screened_episodes]


def _longest(episodes: list[records.Episode]) -> records.Episode:
    """It has the most to show."""
    return max(episodes, key=lambda episode: (len(episode.horizons), -episode.episode))


async def _check(plan: JobPlan, folder: Path, longest: records.Episode, play: Play, progress: Progress) -> None:
    async def again() -> Result:
        try:
            return (await play(plan, [longest.episode], Extras(video="none", save_chunks=False), STAGE))[0]
        except Fault:
            raise ChangedError(
                f"episode {longest.episode} of {folder} could not be played again, to check it"
            ) from None

    now = await again()
    found = records.differences(longest, now.episode)
    if not found:
        return
    problem = f"episode {longest.episode} of {folder} comes out differently now ({found})"
    runs = records.read_job(folder).provenance.get("runs", [])
    if not runs or any(run.get(name) != value for run in runs for name, value in now.platform.items()):
        progress.warn(f"{problem}. It ran on other hardware or versions, which may be why, so the job goes on")
    elif records.differences(now.episode, (await again()).episode):
        progress.warn(f"{problem}, and differently at each try. An edit cannot be told from that, so the job goes on")
    else:
        group = plan.users_groups[0]
        raise ChangedError(
            f"{problem}, so something that your class uses has changed: perhaps a file or a module that it loads by "
            f"itself. To start a new job, give it a new {group}.name=NAME, or move that folder away"
        )
