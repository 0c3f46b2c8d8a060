"""Screening, and what the cache does about damage and about two sweeps at once."""

import asyncio
import shutil
from pathlib import Path

import pytest

from envs.scenes import Attempt
from envs.settings import SimulatorError
from runners.config.parsing import parse
from runners.episode.installation import Installation
from runners.plan.cache import Cache
from runners.plan.screening import Screener
from runners.progress import Progress
from tests.runners.conftest import TINY, Place


def odd_only(seed):
    return Attempt(seed, skipped=None if seed % 2 else "unstable")


@pytest.fixture
def screen(place, monkeypatch):
    """`screen(try_seed, *counts)` screens that many scenes for each of several sweeps at once."""
    monkeypatch.setattr("runners.plan.cache.SHIPPED", place.folder / "nothing")

    def screen(try_seed, *counts, expert="cpu"):
        async def run(scope, seconds, function, installation, task, seed, record):
            tried.append(seed)
            await asyncio.sleep(0.01)
            return try_seed(seed)

        async def together():
            return await asyncio.gather(*map(screener.scenes, counts))

        tried, task = [], parse(["scenes.max_skips=10", f"robotwin.expert={expert}"]).jobs[0].task
        screener = Screener(task, Installation.of(task, place.cache), Cache(place.folder, Progress()), run)
        return *([scene.seed - 100_000 for scene in scenes] for scenes in asyncio.run(together())), len(tried)

    return screen


def test_screening_skips_in_order_and_tries_no_seed_twice(screen):
    assert screen(odd_only, 2) == ([1, 3], 4)
    assert screen(odd_only, 3) == ([1, 3, 5], 2)


def test_two_sweeps_share_one_list_even_if_the_expert_does_not_repeat_itself(screen):
    verdicts = iter([None, "expert_failed", None, None, "expert_failed", None, None])
    assert screen(lambda seed: Attempt(seed, skipped=next(verdicts)), 2, 3, expert="curobo") == ([0, 2], [0, 2, 3], 4)


def test_screening_a_task_that_always_raises_stops_and_shows_why(screen, place):
    with pytest.raises(SimulatorError, match=r"(?s)10 \(expert_error\).*Traceback: no grasp"):
        screen(lambda seed: Attempt(seed, skipped="expert_error", error="Traceback: no grasp"), 3)
    assert not list(place.folder.rglob("*.json"))


@pytest.mark.parametrize("damage", [lambda text: text[:-9], lambda text: text.replace("100001", "100002")])
def test_damaged_scenes_are_screened_again_unless_that_would_give_others(screen, place, damage):
    for expert in "cpu", "curobo":
        screen(odd_only, 2, expert=expert)
    for path in place.folder.glob("scenes/*.json"):
        path.write_text(damage(path.read_text()))
    assert screen(odd_only, 2) == ([1, 3], 4)
    with pytest.raises(SimulatorError, match=r"place_shoe-\w+\.json is damaged, and cuRobo"):
        screen(odd_only, 2, expert="curobo")


def test_a_model_that_goes_missing_under_a_worker_is_put_back_before_the_next_scene(place):
    installation = Installation.of(parse(["task=place_a2b_right"]).jobs[0].task, place.folder)
    (model := Path(installation.local_settings().root, "assets/objects/047_mouse/model_data1.json")).unlink()
    installation.local_settings()
    assert model.exists()


def test_a_damaged_cache_mends_itself_and_gives_the_same_records(trained):
    place = Place(trained.folder, shutil.copytree(trained.cache, trained.folder / "cache"))
    patterns = "demonstrations/click_bell*", "policies/click_bell*", "**/050_bell/collision/*.glb"
    for pattern in patterns:
        paths = list(place.cache.glob(pattern))
        assert paths
        for path in paths:
            path.write_bytes(path.read_bytes()[:100])
    assert place.run(*TINY, "episodes=6", "workers=0").count("is damaged") == 2
    assert place.records() == place.records("reference")
    assert place.folders()["click_bell", "pace"].name == place.folders("reference")["click_bell", "pace"].name
