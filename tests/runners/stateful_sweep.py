"""The sweep command with XPolicyLab's client and no simulator. An episode's horizons count its server's frames."""

import sys
from functools import partial
from pathlib import Path

from records import Episode
from runners import sweep
from runners.episode import worker
from runners.episode.play import Result
from runners.schedule import driver
from tests.policies.stateful_server import frames_seen, observe
from tests.runners import fake_sweep
from tests.runners.conftest import replacing
from tests.runners.plugins import strike


def play(folder, request):
    counts = []
    with request.policy.open(request.task) as policy:
        policy.reset(request.episode)
        for step in range(3):
            counts.append(frames_seen(policy.predict(observe(step), 0)))
            strike(folder, f"episode-{request.episode}")
    return Result(Episode(request.episode, request.scene.seed, request.repeat, "", False, "step_limit", 3, counts, 0.0))


def main():
    from tests.runners import stateful_sweep  # under its own name, by which workers can import it

    driver.Driver = partial(driver.Driver, play=partial(stateful_sweep.play, Path.cwd()), examine=fake_sweep.examine)
    worker.check_card = fake_sweep.check_card
    return sweep.main(replacing("policy=xpolicylab", "scenes.file=scenes.json", "rule=fixed", *sys.argv[1:]))


if __name__ == "__main__":
    sys.exit(main())
