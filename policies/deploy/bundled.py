"""What is known of the policies that come with RoboTwin. One is recognised by its code, never by its name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pace_storage import digest
from pace_storage.code import code_digest

DP3_CODE = "3D-Diffusion-Policy"
DP3_CHECKPOINT = "{folder}/checkpoints/{task_name}-{ckpt_setting}-{expert_data_num}%s_{seed}/{checkpoint_num}.ckpt"
OPENPI_CHECKPOINT = "policy/%s/checkpoints/{train_config_name}/{model_name}/{checkpoint_id}"


@dataclass(frozen=True)
class Bundled:
    name: str
    digest: str
    files: tuple[str, ...] = ()
    """Those that keep its window of frames. With deploy_policy.py, their code has that `digest`."""
    checkpoint: Callable[[dict[str, Any]], list[str]] = lambda arguments: []
    """What it loads, from RoboTwin's root. The braces hold its arguments, or `folder`."""
    history: Callable[[Any], int] = lambda model: 0
    """How many frames before a query's own can reach it."""
    steps: Callable[[dict[str, Any]], int | None] = lambda arguments: None
    """How many actions of a chunk it runs, if that is fewer than all."""
    rewrites: tuple[str, ...] = ()
    """The files of its checkpoint that it writes as it loads."""
    needs_point_clouds: bool = False


def _fewer_than(length: int, argument: str) -> Callable[[dict[str, Any]], int | None]:
    return lambda arguments: arguments[argument] if arguments.get(argument) in range(1, length) else None


def _openpi(name: str, code: str, loads_from: str) -> Bundled:
    return Bundled(
        name,
        code,
        ("pi_model.py",),
        checkpoint=lambda _: [OPENPI_CHECKPOINT % loads_from],
        steps=_fewer_than(50, "pi0_step"),
    )


BUNDLED = (
    Bundled(
        "ACT",
        "1667dee1f166",
        ("act_policy.py",),
        checkpoint=lambda _: ["{ckpt_dir}/policy_last.ckpt", "{ckpt_dir}/dataset_stats.pkl"],
    ),
    Bundled(
        "DP",
        "d5a2d8dbcdca",
        ("dp_model.py", "diffusion_policy/env_runner/dp_runner.py"),
        checkpoint=lambda _: [
            "policy/DP/checkpoints/{task_name}-{ckpt_setting}-{expert_data_num}-{seed}/{checkpoint_num}.ckpt"
        ],
        history=lambda model: max(model.runner.n_obs_steps - 2, 0),  # its window holds the query's frame twice
    ),
    Bundled(
        "DP3",
        "45b645ac0a0b",
        (f"{DP3_CODE}/dp3_policy.py", f"{DP3_CODE}/diffusion_policy_3d/env_runner/robot_runner.py"),
        checkpoint=lambda arguments: [DP3_CHECKPOINT % ("_w_rgb" if arguments.get("use_rgb") else "")],
        history=lambda model: model.env_runner.n_obs_steps - 1,
        needs_point_clouds=True,
    ),
    Bundled(
        "RDT",
        "99131930f420",
        ("model.py",),
        checkpoint=lambda _: [
            "{folder}/checkpoints/{ckpt_setting}/checkpoint-{checkpoint_id}/pytorch_model/mp_rank_00_model_states.pt"
        ],
        history=lambda model: 1,
        steps=_fewer_than(64, "rdt_step"),
    ),
    _openpi("pi0", "7a31df13e3c7", "pi0"),
    _openpi("pi05", "3fad765094f3", "pi05"),
    _openpi("pi05", "651b7013b436", "pi0"),  # as it was in December 2025
    Bundled("DexVLA", "d0d3b61f962d", checkpoint=lambda _: ["{model_path}", "{stats_path}"], steps=lambda _: 25),
    Bundled("TinyVLA", "2b68aa74da4d", checkpoint=lambda _: ["{model_path}", "{state_path}"]),
    Bundled(
        "openvla-oft", "408066385588", rewrites=("config.json", "modeling_prismatic.py", "configuration_prismatic.py")
    ),
    Bundled("GO1", "5954339009e7"),
    Bundled("LLaVA-VLA", "583f12dfe2d0"),
)


def recognise(folder: Path) -> Bundled | None:
    for known in BUNDLED:
        paths = [folder / name for name in ("deploy_policy.py", *known.files)]
        if all(map(Path.is_file, paths)) and digest([code_digest(path.read_bytes()) for path in paths]) == known.digest:
            return known
    return None
