"""Every config key, against whether it makes another job."""

import asyncio
import io
import json
import shutil
import threading
from contextlib import ExitStack, closing

import numpy as np
import pytest
import yaml

import records
from envs.starter.assets import ensure_assets
from pace import calibrate
from policies.serving.batching import Batcher
from policies.serving.server import create_server
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.episode.play import Result
from runners.paths import CONFIGS
from runners.plan.planner import Plan
from runners.progress import Progress
from scripts.benchmarks.sweeps import unscreened_scenes
from tests.pace.motions import wandering
from tests.policies.stateful_server import StatefulServer
from tests.policies.support import FaultyModel, lay_out_checkpoint, lay_out_lerobot

PLUGINS = "tests.runners.plugins"
OWN_POLICY = f"policy=custom policy._target_={PLUGINS}.Waver"
BASES = {
    "robotwin": f"rule=fixed rule.horizon=1 policy=robotwin policy.folder={CONFIGS.parent}/scripts/benchmarks/sighted",
    "camera": "rule=fixed policy=camera policy.demonstrations=1 policy.perceiver_steps=1 policy.train_steps=1",
    "own disturbance": f"{OWN_POLICY} rule=fixed disturbance=custom disturbance._target_={PLUGINS}.Sag",
    "fixed": f"{OWN_POLICY} rule=fixed",
    "paper": f"{OWN_POLICY} rule=fixed setup=paper robotwin.root=one",
    "checkout": f"{OWN_POLICY} rule=fixed setup=paper robotwin.root=checkout",
    "listed": f"{OWN_POLICY} rule=fixed scenes.file=scenes.json",
    "pace": f"{OWN_POLICY} calibration.demos=demos",
    "file": f"{OWN_POLICY} calibration.file=0.json",
    "own rule": f"{OWN_POLICY} rule=custom rule._target_={PLUGINS}.Half +rule.share=0.5",
    "own filter": f"{OWN_POLICY} rule=fixed filter=custom filter._target_=pace.filters.Blend +filter.steps=3",
    "own sampler": f"{OWN_POLICY} rule=fixed sampler=custom sampler._target_=pace.samplers.Bid +sampler.samples=9",
    "starter": "rule=fixed policy.demonstrations=1 policy.train_steps=1",
    "watching rule": f"policy.demonstrations=1 policy.train_steps=1 rule=custom rule._target_={PLUGINS}.Brightness",
    "openpi": "rule=fixed policy=openpi policy.url={0} policy.checkpoint=a",
    "xpolicylab": "rule=fixed policy=xpolicylab policy.url={2} policy.checkpoint=a",
    "pi05": "rule=fixed policy=pi05 policy.checkpoints=weights policy.python=/bin/false",
    "lerobot": "rule=fixed policy=lerobot policy.checkpoints=lerobot_weights policy.gpu_share=0.5 "
    "policy.python=/bin/false",
}
NEW, SAME = True, False
TABLE = [
    # The config that has the key, a command to start from, the change, and what it makes.
    ("config", "fixed", "episodes=7", SAME),
    ("config", "fixed", "workers=3", SAME),
    ("config", "fixed", "results_dir=elsewhere", SAME),
    ("config", "fixed", "reuse=demos", SAME),
    ("config", "fixed", "cache_dir=elsewhere", SAME),
    ("config", "fixed", "dry_run=true", SAME),
    ("config", "fixed", "video=all", SAME),
    ("config", "fixed", "save_chunks=true", SAME),
    ("config", "paper", "robotwin.root=copy", SAME),
    ("config", "paper", "robotwin.root=other", NEW),
    ("config", "checkout", "robotwin.source=runtime", NEW),
    ("config", "paper", "robotwin.source=runtime", SAME),
    ("config", "paper", "robotwin.task_config=demo_randomized", NEW),
    ("config", "fixed", "robotwin.instruction_type=seen", NEW),
    ("config", "fixed", "robotwin.stepping=exact", NEW),
    ("config", "fixed", "robotwin.shader=rt", NEW),
    ("config", "starter", "robotwin.shader=rt", SAME),
    ("config", "starter", "robotwin.shader=cpu", SAME),
    ("config", "fixed", "robotwin.shader=cpu", NEW),
    ("config", "fixed robotwin.shader=cpu", "robotwin.picture_size=[96,72]", NEW),
    ("config", "fixed", "robotwin.expert=curobo", NEW),
    ("config", "listed", "robotwin.expert=curobo", SAME),
    ("config", "fixed", "scenes.file=scenes.json", NEW),
    ("config", "listed", "scenes.file=same_scenes.json", SAME),
    ("config", "fixed", "scenes.split=validation", NEW),
    ("config", "fixed", "scenes.max_skips=5", SAME),
    ("config", "pace", "calibration.demos=other_demos", NEW),
    ("config", "fixed", "calibration.demos=demos", SAME),
    ("config", "file", "calibration.file=1.json", NEW),
    ("config", "pace calibration.demos=both.npz", "calibration.key=action", NEW),
    ("config", "pace", "calibration.arms=1:7,8:14", NEW),
    *(("config", "pace", f"calibration.{x}", SAME) for x in ("task=all", "allow_jumps=true", "all_folders=true")),
    *(
        ("config", "fixed", f"limits.{name}=77", SAME)
        for name in ("retries", "episode_seconds", "start_seconds", "check_seconds", "leak_mb", "calls_per_worker")
    ),
    ("cluster/local", "fixed", "cluster.address=auto", SAME),
    ("cluster/local", "fixed", "cluster.gpus_per_worker=0.5", SAME),
    ("until/decided", "fixed until=decided", "until.reference=mine", SAME),
    ("until/decided", "fixed until=decided", "until.margin=5", SAME),
    ("until/done", "fixed", "until=decided", SAME),
    ("cluster/existing", "fixed cluster=existing", "cluster.address=127.0.0.1:1", SAME),
    ("rule/fixed", "fixed", "rule.horizon=7", NEW),
    *(
        ("rule/pace", "pace", f"rule.{change}", NEW)
        for change in (
            *("threshold=0.3", "percentile=25", "min_distance=5", "smoothing=false"),
            *("space=cartesian", "max_horizon=30", "idle_ratio=0.2", "floor=0.5"),
        )
    ),
    ("rule/pace", "pace", "rule.percentile=5.0", SAME),
    ("rule/pace_active", "pace rule=pace_active", "rule.idle_ratio=0.2", NEW),
    ("rule/pace_floor", "pace rule=pace_floor", "rule.floor=0.5", NEW),
    *(("rule/gripper", "fixed rule=gripper", f"rule.{x}", NEW) for x in ("travel=0.2", "rest=0.1", "max_horizon=9")),
    ("rule/matched", "pace rule=matched", "rule.follows=gripper", NEW),
    ("rule/matched", "pace rule=matched", "rule.percentile=10", NEW),
    ("rule/shuffled", "pace rule=shuffled", "rule.follows=gripper", NEW),
    ("rule/custom", "own rule", f"rule._target_={PLUGINS}.AlsoHalf", NEW),
    ("rule/custom", "own rule", "rule.name=mine", NEW),
    ("rule/custom", "own rule", "+rule.share=0.2", NEW),
    ("rule/custom", "own rule", "rule._ignore_=[share]", NEW),
    ("rule/custom", "own rule rule._ignore_=[share]", "+rule.share=0.2", SAME),
    *(("rule/aac", "pace rule=aac", f"rule.{x}", NEW) for x in ("samples=5", "motion_steps=5", "motion=0.3")),
    *(("rule/travel", "pace rule=travel", f"rule.{x}", NEW) for x in ("motion_steps=5", "motion=0.3")),
    *(("rule/autohorizon", "fixed rule=autohorizon", f"rule.{x}", NEW) for x in ("hold=0.5", "quantile=0.5")),
    *(("rule/dvac", "fixed rule=dvac", f"rule.{x}", NEW) for x in ("tail=3", "deviations=1", "window=2")),
    *(("rule/surprise", "fixed rule=surprise", f"rule.{x}", NEW) for x in ("horizon=50", "distance=0.1")),
    *(
        ("rule/upcycling", "fixed rule=upcycling", f"rule.{x}", NEW)
        for x in ("base=5", "ratio=2", "rollouts=2", "threshold=0.1")
    ),
    ("config", "watching rule", "robotwin.shader=rt", NEW),
    ("sampler/medoid", "fixed sampler=medoid", "sampler.samples=5", NEW),
    *(("sampler/keystone", "fixed sampler=keystone", f"sampler.{x}", NEW) for x in ("samples=9", "guard=0.5")),
    *(("rule/chunktrust", "fixed rule=chunktrust", f"rule.{x}", NEW) for x in ("spacing=5", "temperature=1")),
    *(
        ("sampler/rtc", "fixed sampler=rtc", f"sampler.{x}", NEW)
        for x in ("schedule=ones", "strength=9", "jacobian=false")
    ),
    *(("sampler/bid", "fixed sampler=bid", f"sampler.{x}", NEW) for x in ("samples=9", "decay=0.9", "divisor=2")),
    ("sampler/bid_masked", "fixed sampler=bid_masked", "sampler.samples=4", NEW),
    ("sampler/custom", "own sampler", "sampler._target_=pace.samplers.MaskedBid", NEW),
    ("sampler/custom", "own sampler", "sampler.name=mine", NEW),
    ("sampler/custom", "own sampler", "sampler._ignore_=[samples]", NEW),
    ("disturbance/none", "fixed", "disturbance=push", NEW),
    *(("disturbance/push", "fixed disturbance=push", f"disturbance.{x}", NEW) for x in ("distance=0.2", "latest=5")),
    *(
        ("disturbance/relocate", "fixed disturbance=relocate", f"disturbance.{x}=0.2", NEW)
        for x in ("distance", "radius")
    ),
    ("disturbance/drift", "fixed disturbance=drift", "disturbance.speed=0.009", NEW),
    ("disturbance/custom", "own disturbance", "disturbance._target_=envs.disturbances.action_noise.ActionNoise", NEW),
    ("disturbance/custom", "own disturbance", "disturbance.name=mine", NEW),
    ("disturbance/custom", "own disturbance +disturbance.radians=1", "disturbance._ignore_=[radians]", NEW),
    ("disturbance/pose_noise", "fixed disturbance=pose_noise", "disturbance.share=0.9", NEW),
    ("disturbance/action_noise", "fixed disturbance=action_noise", "disturbance.radians=0.4", NEW),
    ("disturbance/action_noise", "fixed disturbance=action_noise", "disturbance.correlation=0.1", NEW),
    ("config", "fixed", "latency.steps=5", NEW),
    ("config", "fixed latency.steps=5", "latency.mode=wait", NEW),
    ("config", "fixed", "latency.mode=wait", SAME),
    ("filter/blend", "fixed filter=blend", "filter.steps=3", NEW),
    ("filter/ensemble", "fixed filter=ensemble", "filter.decay=0.5", NEW),
    ("filter/lowpass", "fixed filter=lowpass", "filter.cutoff=2", NEW),
    ("filter/lowpass", "fixed filter=lowpass", "filter.cutoff=5", SAME),
    ("filter/custom", "own filter", "filter._target_=pace.filters.blend.Blend", NEW),
    ("filter/custom", "own filter", "filter.name=mine", NEW),
    ("filter/custom", "own filter", "filter._ignore_=[steps]", NEW),
    ("policy/custom", "fixed", f"policy._target_={PLUGINS}.LateWatcher", NEW),
    ("policy/custom", "fixed", "policy.name=mine", NEW),
    ("policy/custom", "fixed +policy.weights=weights", "policy._ignore_=[weights]", NEW),
    ("policy/custom", "fixed +policy.weights=./weights", "+policy.weights=./same_weights", SAME),
    ("policy/custom", "fixed +policy.weights=weights", "+policy.weights=same_weights", NEW),
    ("policy/custom", "fixed +policy.weights=weights", "+policy.weights=other_weights", NEW),
    ("policy/custom", "fixed +policy.weights=[0.json]", "+policy.weights=[1.json]", NEW),
    ("policy/custom", "fixed +policy.weights.a=[scenes.json]", "+policy.weights.a=[same_scenes.json]", SAME),
    *(
        ("policy/camera", "camera", f"policy.{x}=2", NEW)
        for x in ("demonstrations", "perceiver_steps", "train_steps", "seed")
    ),
    *(("policy/starter", "starter", f"policy.{x}", NEW) for x in ("demonstrations=2", "train_steps=2", "seed=1")),
    ("policy/openpi", "openpi", "policy.url={1}", SAME),
    ("policy/openpi", "openpi", "policy.checkpoint=b", NEW),
    ("policy/openpi", "openpi policy.checkpoint=null", "policy.checkpoint=null", NEW),  # it may hold anything now
    ("policy/openpi", "openpi", "policy.connect_timeout=5", SAME),
    ("policy/openpi", "openpi", "policy.read_timeout=5", SAME),
    *(
        ("policy/xpolicylab", "xpolicylab", f"policy.{x}", SAME)
        for x in ("url=[{2},{3}]", "connect_timeout=5", "read_timeout=5")
    ),
    *(
        ("policy/xpolicylab", "xpolicylab", f"policy.{x}", NEW)
        for x in ("checkpoint=b", "actions=ee", "history=2", "depth=true")
    ),
    ("policy/xpolicylab", "xpolicylab policy.checkpoint=null", "policy.checkpoint=null", NEW),
    ("policy/pi05", "pi05", "policy.checkpoints=same_weights", SAME),
    ("policy/pi05", "pi05", "policy.checkpoints=other_weights", NEW),
    ("policy/pi05", "pi05", "policy.python=/bin/sh", SAME),
    ("policy/pi05", "pi05", "policy.servers=3", SAME),
    ("policy/pi05", "pi05", "policy.gpu_share=0.3", SAME),
    ("policy/pi05", "pi05", "policy.gpu_share=0", NEW),
    ("policy/pi05", "pi05", "policy.batch_size=2", NEW),
    ("policy/pi05", "pi05", "policy.read_timeout=5", SAME),
    ("policy/robotwin", "robotwin", "policy.folder=sighted", SAME),
    ("policy/robotwin", "robotwin policy.checkpoint=weights", "policy.checkpoint=same_weights", SAME),
    ("policy/robotwin", "robotwin policy.checkpoint=weights", "policy.checkpoint=other_weights", NEW),
    *(
        ("policy/robotwin", "robotwin", change, NEW)
        for change in (
            *("+policy.args.window=2", "policy.name=mine", "policy.actions=ee"),
            *("policy.history=1", "policy.steps=5", "policy.own_schedule=true"),
        )
    ),
    ("policy/lerobot", "lerobot", "policy.checkpoints=lerobot_same_weights", SAME),
    ("policy/lerobot", "lerobot", "policy.checkpoints=lerobot_other_weights", NEW),
    ("policy/lerobot", "lerobot", "policy.checkpoints=lerobot_other_config", NEW),
    ("policy/lerobot", "lerobot", "policy.camera_names={{cam_high:left_camera}}", NEW),
    ("policy/lerobot", "lerobot", "policy.camera_names={{cam_high:head_camera}}", SAME),
    ("policy/lerobot", "lerobot", "policy.gpu_share=0", NEW),
    ("policy/lerobot", "lerobot", "policy.actions=ee policy.checkpoints=lerobot_poses", NEW),
    *(
        ("policy/lerobot", "lerobot", f"policy.{change}", SAME)
        for change in ("python=/bin/sh", "servers=3", "gpu_share=0.3", "read_timeout=5")
    ),
    ("config", "lerobot", "robotwin.shader=rt", NEW),
    ("config", "lerobot policy.camera_names={{cam_high:null}}", "robotwin.shader=rt", SAME),
]


def keys_of(config, prefix):
    for name, value in config.items():
        if isinstance(value, dict):
            yield from keys_of(value, f"{prefix}{name}.")
        elif name != "defaults" and not (name.startswith("_") and value):
            yield prefix + name


def test_the_table_has_every_key():
    """Tasks, setups and experiments only choose among the other configs."""
    keys = set()
    for path in CONFIGS.rglob("*.yaml"):
        if path.parent.name not in ("task", "setup", "experiment"):
            name, prefix = path.relative_to(CONFIGS).with_suffix(""), f"{path.parent.name}." * (path.parent != CONFIGS)
            keys |= {(str(name), key) for key in keys_of(yaml.safe_load(path.read_text()), prefix)}
    assert len(keys) > 50
    assert keys - {(config, change.partition("=")[0]) for config, _, change, _ in TABLE} == set()


@pytest.fixture(scope="module")
def inputs(simulator, tmp_path_factory):
    """A folder with the files that the table names, and the URLs of two servers that do not say what they hold."""
    folder = tmp_path_factory.mktemp("identity")
    assets = ensure_assets(folder / "cache")
    for name in "one", "copy", "other", "checkout":
        shutil.copytree(assets, folder / name)
    for part, name in ("envs", "envs"), ("description", "description"), ("configs/task", "task_config"):
        (folder / "checkout" / name).symlink_to(simulator / part)
    mesh = folder / "other/assets/objects/050_bell/collision/base0.glb"
    mesh.write_bytes(mesh.read_bytes()[::-1])
    shutil.copytree(CONFIGS.parent / "scripts/benchmarks/sighted", folder / "sighted")
    for name in "scenes.json", "same_scenes.json":
        (folder / name).write_text(json.dumps(unscreened_scenes()))
    for seed, name in enumerate(("demos", "other_demos")):
        (folder / name).mkdir()
        np.save(folder / name / "0.npy", wandering(seed, 200))
        calibrate([wandering(seed, 200)]).save(folder / f"{seed}.json")
    np.savez(folder / "both.npz", state=wandering(0, 200), action=wandering(1, 200))
    camera = {"observation.images.cam_high": [3, 240, 320]}
    for name, weights in ("weights", b"one"), ("same_weights", b"one"), ("other_weights", b"two"):
        lay_out_checkpoint(folder / name, weights)
        lay_out_lerobot(folder / f"lerobot_{name}", weights, camera)
    lay_out_lerobot(folder / "lerobot_poses", b"one", camera, actions=np.full(16, 0.5))
    lay_out_lerobot(folder / "lerobot_other_config", b"one", camera, chunk_size=7)
    with ExitStack() as stack:
        servers = [stack.enter_context(create_server(Batcher(FaultyModel()), "127.0.0.1", 0, None)) for _ in "ab"]
        for server in servers:
            threading.Thread(target=server.serve_forever, daemon=True).start()
        yield (
            folder,
            [f"ws://127.0.0.1:{server.socket.getsockname()[1]}" for server in servers]
            + [stack.enter_context(closing(StatefulServer())).url for _ in "ab"],
        )


def job_id(command):
    async def here(scope, seconds, function, *arguments):
        return function(*arguments)

    async def rehearse(plan, episodes, *_):
        np.savez(file := io.BytesIO(), chunks=[wandering(seed, 50) for seed in episodes])
        return [Result(None, file.getvalue())]

    sweep = parse(latest("task=click_bell", "episodes=1", "cache_dir=cache", *command.split()))
    plan, spec = Plan(sweep), sweep.jobs[-1]
    needs_a_worker = spec.task.policy.training_demonstrations() or spec.stages.rule.rehearsal()
    asyncio.run(plan.prepare(Progress(), here if needs_a_worker else None, rehearse))
    assert not plan.failures
    if not spec.leader:
        return plan.jobs[spec].job.id
    with records.JobWriter((leader := plan.jobs[spec.leader]).folder, leader.job) as writer:
        if not writer.scene_seeds:
            writer.append(records.Episode(0, 0, 0, "", True, "success", 1, [20], 0.0))
    return plan.follow(spec, leader).job.id


@pytest.mark.parametrize(("config", "base", "change", "is_new"), TABLE)
def test_a_key_makes_another_job_only_if_it_can_change_an_outcome(inputs, monkeypatch, config, base, change, is_new):
    monkeypatch.chdir(inputs[0])
    name = max(filter(base.startswith, BASES), key=len)
    command = BASES[name] + base.removeprefix(name)
    before, after = (job_id(text.format(*inputs[1])) for text in (command, f"{command} {change}"))
    assert (before != after) == is_new
