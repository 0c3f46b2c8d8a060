"""The sweep command with no simulator behind its workers, for faults that take many episodes to show.

Files in the working directory order the faults: see `plugins.strike`. Each call is logged in `calls`.
"""

import json
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from envs.robotwin.probe import picture_deadline
from envs.scenes import Attempt
from records import Episode
from runners import sweep
from runners.episode import worker
from runners.episode.asking import seed_stream
from runners.episode.examination import Verdict
from runners.episode.play import Result
from runners.kinds.policies import pi05
from runners.plan import cache
from runners.schedule import driver
from scripts.benchmarks.sweeps import unscreened_scenes
from tests.policies.support import observe
from tests.runners.conftest import replacing
from tests.runners.plugins import strike

LEAKED = []
OPTIONS = ("policy=custom", "policy._target_=tests.runners.plugins.Waver", "scenes.file=scenes.json", "rule=fixed")


def write_scenes(folder):
    (folder / "scenes.json").write_text(json.dumps(unscreened_scenes()))


def play(folder, request):
    if (folder / "other-assets").exists():  # on the first worker to get here
        with suppress(FileExistsError):
            (folder / "odd-worker").symlink_to(str(os.getpid()))
        if (folder / "odd-worker").readlink().name == str(os.getpid()):
            revisions = replace(request.installation.revisions, assets="other")
            replace(request.installation, revisions=revisions).local_settings()
    strike(folder, f"card-{os.environ.get('CUDA_VISIBLE_DEVICES')}")
    if getattr(request.policy, "url", None):
        with request.policy.open(request.task) as client:
            client.predict(observe(), 0)
    if (folder / "leak").exists():
        LEAKED.append(b"x" * 20 * 2**20)
    with (folder / "calls").open("a") as log:
        card = os.environ.get("CUDA_VISIBLE_DEVICES") or "-"
        print(request.task, request.episode, os.getpid(), len(LEAKED), card, file=log)
    strike(folder, f"episode-{request.episode}")
    with picture_deadline():
        strike(folder, f"picture-{request.episode}")
    time.sleep(0.3 if (folder / f"slow-{request.task}").exists() else 0.02)
    noise = seed_stream(request.task, request.scene.seed, request.repeat)(0)
    horizon = getattr(request.stages.rule, "horizon", 25)  # H = 5 seldom succeeds, and H = 26 does as H = 25
    outcome = (True, "success") if noise % 2 and (horizon != 5 or noise % 5 == 0) else (False, "step_limit")
    return Result(Episode(request.episode, request.scene.seed, request.repeat, "", *outcome, 9, [1 + noise % 50], 0.0))


def examine(request):
    return Verdict()


def try_seed(installation, task, seed, record):
    time.sleep(0.05)
    return Attempt(seed, skipped="expert_error", error="Traceback: no grasp") if task == "click_bell" else Attempt(seed)


def check_card(shader):
    """A stalled card never returns its pixels. Ray names the card before anything could import SAPIEN."""
    assert "sapien" not in sys.modules
    while os.environ.get("CUDA_VISIBLE_DEVICES") == os.environ.get("TEST_STALLED_CARD", "none"):
        time.sleep(1)
    return "a card"


class BrokenDownload(pi05.Pi05Kind):
    def current_code(self):
        return ""

    def fetch(self, task, cache_dir):
        if Path(os.environ["TEST_FAULTS"], f"download-{task}").exists():
            raise ConnectionError(f"could not download {task}")
        return super().fetch(task, cache_dir)


def main():
    from tests.runners import fake_sweep  # under its own name, by which workers can import it

    driver.Driver = partial(driver.Driver, play=partial(fake_sweep.play, Path.cwd()), examine=fake_sweep.examine)
    worker.check_card, worker.try_seed = fake_sweep.check_card, fake_sweep.try_seed
    cache.SHIPPED = Path("nothing shipped")  # or no scene would need screening
    pi05.Pi05Kind = fake_sweep.BrokenDownload
    if "TEST_GPUS" in os.environ:
        from runners.cluster import machine

        machine.gpu_memories = lambda: [80 * 10**9] * int(os.environ["TEST_GPUS"])
    if "TEST_DISK_BYTES" in os.environ:
        opened = driver.OpenJob.store

        def store(job, result):  # only while storing, or Ray's own logs would hit the limit first
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (int(os.environ["TEST_DISK_BYTES"]), resource.RLIM_INFINITY))
            try:
                opened(job, result)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

        driver.OpenJob.store = store
    return sweep.main(replacing(*OPTIONS[2 * ("policy=pi05" in sys.argv) :], *sys.argv[1:]))


if __name__ == "__main__":
    sys.exit(main())
