"""Tiny vision-language-action policies with random weights, in LeRobot's own classes. Runs in LeRobot's environment.

build FOLDER      write the checkpoints, each with a question and the answer of LeRobot's own `select_action`
-m MODULE ...     run a module, with π0 and π0.5 as small as they were built, and with `torch.compile` an error

Nothing is downloaded. A config of π0 or π0.5 cannot state a small size, so the sizes in their modules are replaced.
"""

import os
import runpy
import shutil
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

os.environ["HF_HUB_OFFLINE"] = "1"

import numpy as np
import torch
import transformers
from lerobot.configs import FeatureType, PolicyFeature, PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

STATE, ACTION, IMAGES = "observation.state", "action", "observation.images"
HOME = np.array([0.02, 0.1, 0.1, 0, 0, 0, 0.998] * 2, np.float32)
CAMERAS = ("cam_high", "cam_right_wrist")
PROMPT = "click the bell"
SIDE, CHUNK, WIDTH = 32, 20, 16
LAYERS = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": 2}


def shrink_pi():
    for name in "pi0", "pi05":
        module = import_module(f"lerobot.policies.{name}.modeling_{name}")
        gemma = module.GemmaConfig(width=WIDTH, depth=2, mlp_dim=WIDTH, num_heads=8, num_kv_heads=1, head_dim=4)
        module.get_gemma_config = lambda _, gemma=gemma: gemma
        module.PaliGemmaForConditionalGenerationWithPiGemma = small_paligemma


def small_paligemma(config):
    from lerobot.policies.pi_gemma import PaliGemmaForConditionalGenerationWithPiGemma

    config.vision_config.update(LAYERS | {"projection_dim": WIDTH, "patch_size": 8})
    return PaliGemmaForConditionalGenerationWithPiGemma(config)


def save_language_parts(folder):
    """A tokenizer for all of the models, and the rest of what SmolVLA asks of its base model."""
    marks = {"fake_image_token": "<fake>", "global_image_token": "<global>", "image_token": "<image>"}
    words = ["<pad>", "<unk>", *marks.values(), *PROMPT.split(), *map(str, range(256))]
    splitter = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter, pad_token="<pad>", unk_token="<unk>", extra_special_tokens=marks
    )
    pictures, videos = transformers.SmolVLMImageProcessor(), transformers.SmolVLMVideoProcessor()
    transformers.SmolVLMProcessor(pictures, tokenizer, videos).save_pretrained(folder)
    text = LAYERS | {"model_type": "llama", "vocab_size": len(words), "num_key_value_heads": 2, "head_dim": 8}
    vision = LAYERS | {"image_size": SIDE, "patch_size": 8}
    transformers.SmolVLMConfig(text_config=text, vision_config=vision, pad_token_id=0).save_pretrained(folder)
    return str(folder)


def florence():
    vision = {"embed_dim": [8], "depths": [1], "num_heads": [2], "num_groups": [2], "projection_dim": WIDTH}
    vision |= {"patch_size": [7], "patch_stride": [8], "patch_padding": [3], "patch_prenorm": [False], "window_size": 4}
    text = {"vocab_size": 300, "d_model": WIDTH}
    for half in "encoder", "decoder":
        text |= {f"{half}_layers": 1, f"{half}_attention_heads": 2, f"{half}_ffn_dim": WIDTH}
    return {"vision_config": vision, "text_config": text}


def options_by_type(language):
    square = (SIDE, SIDE)
    pi = {"text_tokenizer_name": language, "image_resolution": square, "num_inference_steps": 2}
    pi |= {"tokenizer_max_length": 48}
    smolvla = {"vlm_model_name": language, "resize_imgs_with_padding": square, "num_steps": 2, "num_vlm_layers": 2}
    xvla = {"tokenizer_name": language, "resize_imgs_with_padding": square, "num_denoising_steps": 2}
    xvla |= {"florence_config": florence(), "hidden_size": WIDTH, "depth": 1, "num_heads": 2, "action_mode": "auto"}
    return {"pi0": pi, "pi05": pi, "smolvla": smolvla, "xvla": xvla}


def configure(kind, options, slots=CAMERAS, state_width=14):
    inputs = {f"{IMAGES}.{slot}": PolicyFeature(FeatureType.VISUAL, (3, SIDE, SIDE)) for slot in slots}
    inputs[STATE] = PolicyFeature(FeatureType.STATE, (state_width,))
    features = {"input_features": inputs, "output_features": {ACTION: PolicyFeature(FeatureType.ACTION, (14,))}}
    return make_policy_config(kind, device="cpu", chunk_size=CHUNK, n_action_steps=5, **features, **options)


def statistics(slots, middle=HOME, spread=0.002):
    joints = {"mean": middle, "std": np.zeros_like(middle) + spread}
    joints |= dict.fromkeys(("min", "q01"), middle - spread) | dict.fromkeys(("max", "q99"), middle + spread)
    joints = {name: torch.tensor(values) for name, values in joints.items()}
    colours = {"mean": torch.full((3, 1, 1), 0.4), "std": torch.full((3, 1, 1), 0.2)}
    return {STATE: joints, ACTION: joints} | {f"{IMAGES}.{slot}": colours for slot in slots}


def save(folder, config, filled=CAMERAS, rename=None):
    before, after = make_pre_post_processors(config, dataset_stats=statistics(filled))
    before.steps[0].rename_map = {f"{IMAGES}.{old}": f"{IMAGES}.{new}" for old, new in (rename or {}).items()}
    for part in get_policy_class(config.type)(config), before, after:
        part.save_pretrained(folder)


def answer(folder, cameras=CAMERAS, size=(SIDE, SIDE)):
    """Ask LeRobot's policy as its own evaluation does, with the frames of its training, and empty its queue."""
    rng = np.random.default_rng(0)
    seen = {f"{IMAGES}.{camera}": rng.integers(0, 256, (*size, 3), np.uint8) for camera in cameras}
    seen[STATE] = HOME + rng.uniform(-0.002, 0.002, 14).astype(np.float32)
    config = PreTrainedConfig.from_pretrained(folder)
    config.n_action_steps = CHUNK
    policy = get_policy_class(config.type).from_pretrained(folder, config=config)
    before, after = make_pre_post_processors(config, str(folder))
    batch = before(prepare_observation_for_inference(dict(seen), torch.device("cpu"), PROMPT))
    torch.manual_seed(7)
    chunk = torch.cat([after(policy.select_action(batch)) for _ in range(CHUNK)])
    np.savez(folder.with_suffix(".npz"), chunk=chunk.numpy(), **seen)


def save_in_old_layout(source, folder):
    """LeRobot 0.4 had its own Florence-2, which held the picture's projection the other way round."""
    shutil.copytree(source, folder)
    tensors = load_file(source / "model.safetensors")
    projection = tensors.pop("model.vlm.multi_modal_projector.image_projection.weight")
    save_file(tensors | {"model.vlm.image_projection": projection.T.contiguous()}, folder / "model.safetensors")


def save_groot(folder, order, relative):
    """GR00T's own config and processors. Its model cannot be built without a download, so the weights are none."""
    names = np.array([f"{arm}_{part}" for arm in ("left", "right") for part in (*"abcdef", "gripper")])[order].tolist()
    low, high = np.tile([-1, 0, 0, -1.5, -0.4, -3, 0], 2)[order], np.tile([1, 2.7, 2.4, 0.2, 0.4, 3, 1], 2)[order]
    measured = statistics(CAMERAS, (low + high) / 2, (high - low) / 2)
    data_set = SimpleNamespace(features={ACTION: {"names": names}}, stats=measured)
    config = configure("groot", {"use_relative_actions": relative, "relative_exclude_joints": ["gripper"]})
    if relative:  # with a row for each step of a chunk
        measured = measured | {ACTION: statistics((), np.zeros((CHUNK, 14)), 0.1)[ACTION]}
    for part in config, *make_pre_post_processors(config, dataset_stats=measured, dataset_meta=data_set):
        part.save_pretrained(folder)
    (folder / "model.safetensors").write_bytes(b"none")


def build(folder):
    folder = Path(folder)
    torch.manual_seed(0)
    options = options_by_type(save_language_parts(folder / "language"))
    for kind in options:
        save(folder / kind, configure(kind, options[kind]))
        answer(folder / kind)

    save(folder / "relative_pi05", configure("pi05", options["pi05"] | {"use_relative_actions": True}))
    answer(folder / "relative_pi05")
    # As fine-tuning from a base model leaves it: the inputs are the base's, and the data had one 4:3 camera.
    base = configure("smolvla", options["smolvla"], ("camera1", "camera2", "camera3"), state_width=6)
    save(folder / "tuned_smolvla", base, filled=["camera1"], rename={"cam_high": "camera1"})
    answer(folder / "tuned_smolvla", ["cam_high"], (24, 32))
    save_in_old_layout(folder / "xvla", folder / "old_xvla")

    grippers_last = [0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 6, 13]
    for name, relative in ("groot", False), ("relative_groot", True):
        save_groot(folder / name, list(range(14)), relative)
        save_groot(folder / f"{name}_grippers_last", grippers_last, relative)


def run_module(module, *arguments):
    def refuse(*_, **__):
        raise RuntimeError("torch.compile was called")

    for kind in "smolvla", "xvla":
        get_policy_class(kind)  # libraries decorate functions with it as they are imported
    torch.compile = refuse
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    shrink_pi()
    {"build": build, "-m": run_module}[sys.argv[1]](*sys.argv[2:])
