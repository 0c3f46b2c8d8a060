"""Every part of ours that has a revision, with the sweeps that show its behaviour.

A sweep tests the parts that it is listed for. It uses others too, so two parts are best changed in two commits.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from runners.config.parsing import parse
from runners.config.sources import Sources
from runners.episode.installation import CPU_RENDERER, EXPERT, LOOP, POSE_STEPPER, STARTER_ASSETS, STEPPERS
from runners.fingerprint.revisions import Part
from runners.paths import HOME

STARTER = "task=place_shoe episodes=2 policy.demonstrations=8 policy.train_steps=300"
SENSITIVE = "episodes=1 rule=fixed rule.horizon=50 policy=custom policy._target_=probe_policy.Sensitive"
SERVED = "task=click_bell episodes=1 rule=fixed rule.horizon=50 policy.gpu_share=0"
PI05 = f"{SERVED} policy=pi05 policy.python={{openpi}} policy.checkpoints={{pi05}} policy.batch_size=2"
LEROBOT = f"{SERVED} policy=lerobot policy.python={{lerobot}} policy.checkpoints={{lerobots}}"
XPOLICYLAB = "task=click_bell episodes=1 rule=whole policy=xpolicylab policy.history=2"
XPOLICYLAB += " policy.checkpoint=a policy.url={xpolicylab}"
FOLDER = f"policy=robotwin policy.folder={HOME / 'scripts/benchmarks/sighted'}"
WINDOW = "task=click_bell episodes=1 rule=fixed rule.horizon=200 +policy.args.length=250 +policy.args.window=2"
READ_ATTENTION = ("autohorizon",)  # which the starter does not give
EVERY_CAMERA = "+policy.cameras=[head_camera,left_camera,right_camera]"
EVERY_EXPERT = "task=glob(*) episodes=1 policy.demonstrations=1 policy.train_steps=1 rule=fixed rule.horizon=50"

OF_THE_SIMULATOR = {
    LOOP: [
        f"{STARTER} robotwin.stepping=exact rule=fixed disturbance=none,push",
        f"{STARTER} robotwin.stepping=exact rule=pace filter=blend latency.steps=5 latency.mode=wait,async",
        f"{SENSITIVE} robotwin.stepping=exact task=click_bell,handover_block,stack_bowls_two rule.horizon=20",
        f"{SENSITIVE} robotwin.stepping=exact task=click_bell +policy.cameras=[head_camera,left_camera]",
    ],
    STEPPERS["fast"]: [f"{STARTER} rule=fixed disturbance=none,push", f"{SENSITIVE} task=glob(*)"],
    STEPPERS["exact"]: [f"{STARTER} rule=fixed robotwin.stepping=exact"],
    STEPPERS["upstream"]: [f"{SENSITIVE} task=place_shoe robotwin.stepping=upstream"],
    POSE_STEPPER: [f"{SENSITIVE}Poses task=click_bell rule.horizon=20 filter=none,blend"],
    CPU_RENDERER: [f"{SENSITIVE} task=place_shoe,open_laptop,dump_bin_bigbin {EVERY_CAMERA} robotwin.shader=cpu"],
    EXPERT: [EVERY_EXPERT],
    STARTER_ASSETS: [EVERY_EXPERT, f"{SENSITIVE} task=place_shoe,click_bell +policy.cameras=[head_camera]"],
}
BEYOND_THE_DEFAULTS = [
    # A group, a sweep that is enough to name its parts, and the sweep to play.
    ("rule", "rule.space=cartesian", f"{STARTER} rule.space=cartesian"),
    ("rule", "rule=pace", f"{STARTER} rule.smoothing=false rule.min_distance=5 rule.percentile=25"),
    ("sampler", "sampler=rtc", f"{STARTER} rule=fixed sampler=rtc latency.steps=5 sampler.jacobian=true,false"),
    ("latency", "latency.steps=5", f"{STARTER} rule=fixed latency.steps=5 latency.mode=wait,async"),
    ("policy", "policy=starter", f"{STARTER} rule=fixed,aac,chunktrust sampler=rtc"),
    ("policy", "policy=camera", f"{STARTER} rule=fixed,surprise policy=camera policy.perceiver_steps=20"),
    ("policy", "policy=pi05", f"{PI05} sampler=plain,rtc"),
    ("policy", "policy=openpi", PI05),  # the client is the same
    ("policy", FOLDER, f"{WINDOW} {FOLDER} policy.history=1"),
    ("policy", "policy=xpolicylab", XPOLICYLAB),
    ("policy", "policy=lerobot", LEROBOT + "/sighted_act policy.camera_names={{top:head_camera}}"),
    ("policy", "policy=lerobot", f"{LEROBOT}/diffusion"),
]


def sweeps_by_part() -> dict[Part, list[str]]:
    found = defaultdict(list, {part: list(sweeps) for part, sweeps in OF_THE_SIMULATOR.items()})
    for group, naming, sweep in [*_every_config(), *BEYOND_THE_DEFAULTS]:
        job = parse(naming.split()).jobs[-1]
        kind = job.task.policy if group == "policy" else getattr(job.stages, group)
        for part in kind.parts() if kind else ():
            found[part].append(sweep)
    return dict(found)


def _every_config() -> Iterator[tuple[str, str, str]]:
    """So a new rule, sampler, filter or disturbance needs no line here."""
    for group in "rule", "sampler", "filter", "disturbance":
        for choice in Sources().choices(group):
            if choice != "custom":
                policy = PI05.replace(" rule.horizon=50", "") if choice in READ_ATTENTION else f"{STARTER} rule=fixed"
                yield group, f"{group}={choice}", f"{policy} {group}={choice}"
