"""Tiny LeRobot policies with random weights, and LeRobot's own inference. Runs in LeRobot's environment.

build FOLDER      write the checkpoints, and for those with cameras a question and its answer
answer FILE...    add `chunk` to each .npz question, which holds the checkpoint, a seed and the observations
-m MODULE ...     run a module, with an ACT that ignores the weights in a folder named `swallowed`,
                  and that says that it has a memory if its dropout is 1
"""

import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature, PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference

STATE, OBJECTS = "observation.state", "observation.environment_state"
ACT = {"chunk_size": 40, "n_action_steps": 1, "temporal_ensemble_coeff": 0.01, "dim_model": 16, "n_heads": 2}
ACT |= {"dim_feedforward": 16, "n_encoder_layers": 1, "n_vae_encoder_layers": 1}
DIFFUSION = {"n_obs_steps": 2, "horizon": 32, "n_action_steps": 4, "down_dims": (8, 16), "num_inference_steps": 3}
DIFFUSION |= {"diffusion_step_embed_dim": 8, "use_separate_rgb_encoder_per_camera": False}
LENGTHS = {"act": 40, "diffusion": 31}
CAMERAS = ("observation.images.top", "observation.images.cam_right_wrist")
SIZE = (48, 64)
JOINTS = [0.02, 0.1, 0.1, 0, 0, 0, 1.0] * 2
POSES = [-0.3, -0.29, 0.96, 0.707, 0, 0, 0.707, 1.0, 0.3, -0.29, 0.96, 0.707, 0, 0, 0.707, 1.0]


def save(folder, kind, options, cameras=(), middle=JOINTS):
    middle = torch.tensor(middle)
    inputs = {STATE: PolicyFeature(FeatureType.STATE, (len(middle),))}
    inputs |= {key: PolicyFeature(FeatureType.VISUAL, (3, *SIZE)) for key in cameras}
    inputs |= {} if cameras else {OBJECTS: PolicyFeature(FeatureType.ENV, (18,))}
    features = {
        "input_features": inputs,
        "output_features": {"action": PolicyFeature(FeatureType.ACTION, (len(middle),))},
    }
    config = make_policy_config(kind, device="cpu", pretrained_backbone_weights=None, **features, **options)
    joints = {"mean": middle, "std": torch.full(middle.shape, 0.002), "min": middle - 0.002, "max": middle + 0.002}
    colours = {"mean": torch.full((3, 1, 1), 0.4), "std": torch.full((3, 1, 1), 0.2)}
    stats = {STATE: joints, "action": joints} | dict.fromkeys(cameras, colours)
    for part in get_policy_class(kind)(config), *make_pre_post_processors(config, dataset_stats=stats):
        part.save_pretrained(folder)


def build(folder):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    for kind, options in ("act", ACT), ("diffusion", DIFFUSION):
        save(Path(folder, kind), kind, options)
        save(sighted := Path(folder, f"sighted_{kind}"), kind, options, CAMERAS)
        frames = {key: rng.integers(0, 256, (2, *SIZE, 3), np.uint8) for key in CAMERAS}
        frames[STATE] = [0.02, 0.1, 0.1, 0, 0, 0, 1.0] * 2 + rng.normal(0, 0.002, (2, 14))
        np.savez(question := sighted.with_suffix(".npz"), checkpoint=str(sighted), seed=7, **frames)
        answer(question)
    save(Path(folder, "posing_act"), "act", ACT, middle=POSES)


def answer(*questions):
    """Step LeRobot's policy through the observations as its own evaluation does, and then empty its queue."""
    for path in questions:
        question = dict(np.load(path))
        config = PreTrainedConfig.from_pretrained(folder := question["checkpoint"].item())
        config.n_action_steps, config.temporal_ensemble_coeff = LENGTHS[config.type], None
        policy = get_policy_class(config.type).from_pretrained(folder, config=config)
        before, after = make_pre_post_processors(config, folder)
        for step in range(len(question[STATE])):
            seen = {key: question[key][step] for key in config.input_features}
            seen = {key: value if key in CAMERAS else value.astype(np.float32) for key, value in seen.items()}
            batch = before(prepare_observation_for_inference(seen, torch.device("cpu")))
            policy.drop_queued_actions()
            torch.manual_seed(question["seed"].item())
            actions = [policy.select_action(batch)]
        actions += [policy.select_action(batch) for _ in range(policy.count_queued_actions())]
        np.savez(path, **question, chunk=torch.cat([after(action) for action in actions]).numpy())


def run_module(module, *arguments):
    act = get_policy_class("act")
    load = act.from_pretrained
    act.from_pretrained = lambda path, **given: (
        act(given["config"]) if path.name == "swallowed" else load(path, **given)
    )
    spec = act.chunk_inference_spec
    act.chunk_inference_spec = lambda policy: replace(spec(policy), current_observation_only=policy.config.dropout < 1)
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"build": build, "answer": answer, "-m": run_module}[sys.argv[1]](*sys.argv[2:])
