"""Sweeps over servers that keep state."""

from contextlib import closing
from functools import partial
from itertools import groupby

import pytest

import records
from policies.base import PolicyError
from runners.cluster.borrowed import BorrowedServer
from runners.cluster.layout import lay_out
from runners.cluster.machine import Node
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.errors import UsageError
from runners.plan import checks
from tests.policies.stateful_server import StatefulServer
from tests.runners.fake_sweep import write_scenes


@pytest.fixture
def start(closed_later):
    return lambda **options: closed_later(StatefulServer(**options))


@pytest.fixture
def fake(place):
    write_scenes(place.folder)
    return partial(place.run, module="tests.runners.stateful_sweep")


def urls(*servers):
    return f"policy.url=[{','.join(server.url for server in servers)}]"


def frame_counts(place):
    return [episode["horizons"] for episodes in place.records().values() for episode in episodes]


def test_no_two_episodes_share_a_server_through_a_crash_a_hang_and_a_restart(fake, place, start):
    servers = start(), start()
    servers[0].strike("get_action", servers[0].restart, after=1)
    (place.folder / "episode-3").write_text("segfault")
    (place.folder / "episode-5").write_text("hang")
    output = fake(urls(*servers), "policy.checkpoint=a", "episodes=12", "workers=3", "limits.episode_seconds=15")
    assert "this sweep uses 2" in output
    assert "restarted in mid-episode" in output
    assert frame_counts(place) == [[1, 2, 3]] * 12
    for server in servers:
        trials = [trial for trial, _ in groupby(trial for _, trial in server.log if trial)]
        assert len(trials) == len(set(trials)) > 0


def test_a_lost_server_with_unnamed_weights_leaves_the_work_to_the_others_and_is_not_used_again(fake, place, start):
    lost, other = start(is_july=True), start(is_july=True)
    lost.strike("infer", lost.restart, after=1)
    output = fake(urls(lost, other), "-m", "task=click_bell,place_shoe", "episodes=2", "workers=0")
    assert "is gone" in output
    assert (frame_counts(place), lost.count("infer")) == ([[1, 2, 3]] * 4, 2)

    other.strike("infer", other.restart, after=4)
    output = fake(urls(other), "rule.horizon=2,3", "episodes=2", "workers=0", "results_dir=alone", status=1)
    assert "policy.checkpoint" in output
    assert place.stored("alone") == 1


def test_a_server_that_another_command_is_using_is_left_alone(fake, start):
    server = start()
    with closing(BorrowedServer(server.url.replace("127.0.0.1", "localhost"))):
        assert "another pace-bench command is using" in fake(urls(server), "workers=0", status=2)
    assert {name for name, _ in server.log} == {"hello"}


def test_a_real_episode_sends_the_frames_that_history_asks_for_and_records_what_ran(place, vulkan, start):
    server = start(length=200)
    options = "task=click_bell", "episodes=1", "workers=0", "rule=whole", "policy=xpolicylab", "policy.history=1"
    place.run(*options, urls(server))
    assert (len(server.frames), server.log[-7:].count(("get_action", server.log[-1][1]))) == (3, 2)
    policy = records.read_job(place.folders()["click_bell", "whole"]).settings["policy"]
    assert (policy["noise_seeded"], policy["history"], policy["protocol"]) == (False, 1, "call")


def test_the_addresses_bound_the_workers():
    sweep = parse(["policy=xpolicylab", "policy.url=[ws://127.0.0.1:1,ws://127.0.0.1:2]"])
    assert lay_out(sweep, [Node(96, 1e12)], renders=False).workers == 2


@pytest.mark.parametrize(
    ("options", "runs_whole"),
    [
        ("", True),
        ("disturbance=push", True),
        ("rule=fixed", False),
        ("filter=blend", False),
        ("latency.steps=1", False),
    ],
)
def test_only_the_plain_whole_rule_promises_whole_chunks(options, runs_whole):
    (job,) = parse(latest("policy=xpolicylab", "rule=whole", *options.split())).jobs
    assert job.stages.run_whole_chunks is runs_whole


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("policy.url=[ws://127.0.0.1:1,ws://localhost:1/]", "each server once"),
        ("policy.url=[]", "each server once"),
        ("policy.url=ws://127.0.0.1:1,ws://127.0.0.1:2", "in brackets"),
        ("policy=xpolicylab,starter", "cannot vary"),
        ("policy.url=127.0.0.1:1", "not a server's URL"),
        ("policy.history=-1", "at least 0"),
        ("policy.actions=joint", "did you mean joints"),
    ],
)
def test_bad_options_are_refused_as_they_are_read(option, reason):
    with pytest.raises((UsageError, PolicyError), match=reason):
        parse(latest("policy=xpolicylab", option))


def test_unsuitable_servers_and_rules_are_refused_before_the_sweep(start):
    july, august, alias = start(is_july=True), start(), start()
    alias.instance = august.instance
    for options, reason in [
        ([urls(july, august)], "different versions"),
        ([urls(august, alias)], "are one server"),
        ([urls(july), "policy.history=2"], "takes no frames between"),
        ([urls(august), "rule=aac"], "needs several samples"),
    ]:
        sweep = parse(["policy=xpolicylab", *options])
        assert reason in "".join(check.problem() for check in checks.all_checks(sweep) if check.part == "policy")
