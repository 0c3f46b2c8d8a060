"""Our server on real LeRobot code, with tiny random weights."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from policies.base import Observation, PolicyError, ServerError
from policies.openpi.client import OpenPiClient
from policies.serving.launch import ServerProcess
from tests.policies.fixtures import TINY_LEROBOT, interpreter_through
from tests.policies.support import lay_out_lerobot

HOME = np.array([0.02, 0.1, 0.1, 0, 0, 0, 1.0] * 2)
STILL = Observation(HOME, "click the bell", objects=np.zeros(18))


@pytest.fixture(scope="module")
def server(lerobot_python, tiny_lerobots, tmp_path_factory):
    python = interpreter_through(lerobot_python, TINY_LEROBOT, tmp_path_factory.mktemp("bin"))
    options = {"gpu": False, "kind": "lerobot", "camera_names": {"top": "head_camera"}}
    with ServerProcess(python, tiny_lerobots / "act", "click_bell", **options) as server:
        yield server


def predict(server, observation=STILL, seed=7):
    with closing(OpenPiClient(server.url)) as client:
        return client.predict(observation, seed)


@pytest.mark.parametrize(("kind", "length", "history"), [("act", 40, 0), ("diffusion", 31, 1)])
def test_chunks_from_pictures_are_whole_and_lerobots_own(server, tiny_lerobots, kind, length, history):
    server.load(tiny_lerobots / f"sighted_{kind}", "click_bell")
    known = np.load(tiny_lerobots / f"sighted_{kind}.npz")
    columns = (known[f"observation.{key}"] for key in ("state", "images.top", "images.cam_right_wrist"))
    before, now = (
        Observation(state, "", {"head_camera": top, "right_camera": wrist})
        for state, top, wrist in zip(*columns, strict=True)
    )
    with closing(OpenPiClient(server.url)) as client:
        assert (client.cameras, client.history) == (("head_camera", "right_camera"), history)
        chunk = client.predict(replace(now, previous=(before,) * history), 7)
    assert chunk.shape == (length, 14)
    np.testing.assert_array_equal(chunk, known["chunk"])


def test_pictures_are_resized_to_those_that_the_model_learned_from(server, tiny_lerobots):
    server.load(tiny_lerobots / "sighted_act", "click_bell")
    small, large, dark = (
        predict(server, replace(STILL, images=dict.fromkeys(("head_camera", "right_camera"), picture)))
        for picture in (np.full((n * 48, n * 64, 3), grey, np.uint8) for n, grey in ((1, 200), (5, 200), (1, 20)))
    )
    np.testing.assert_allclose(large, small, rtol=0, atol=1e-6)
    assert np.abs(dark - small).max() > 1e-5


def test_a_chunk_depends_on_its_seed_and_history_and_not_on_other_episodes(server, tiny_lerobots):
    server.load(tiny_lerobots / "diffusion", "click_bell")
    alone = [predict(server, seed=seed) for seed in range(6)]
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_array_equal(list(pool.map(lambda seed: predict(server, seed=seed), range(6))), alone)
    with closing(OpenPiClient(server.url)) as client:
        assert client.gives == ("samples",)
        np.testing.assert_array_equal(client.sample(STILL, range(6))["actions"], alone)
    moved = replace(STILL, previous=(replace(STILL, state=HOME + 0.002),))
    assert not np.array_equal(alone[0], alone[1])
    assert not np.array_equal(alone[0], predict(server, moved, seed=0))
    with pytest.raises(PolicyError, match="'objects' must be 18 finite numbers"):
        predict(server, replace(STILL, objects=np.zeros(36)))
    with pytest.raises(PolicyError, match="'previous' must list the 1 step"):
        predict(server, replace(STILL, previous=(STILL, STILL)))


def truncate(folder):
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-100])


def add_memory(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"dropout": 1.0}))


def deepen(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"n_encoder_layers": 2}))


@pytest.mark.parametrize(
    ("name", "damage", "reason"),
    [
        ("truncated", truncate, "LeRobot cannot run .*truncated"),
        ("deeper", deepen, r"Missing key.*encoder\.layers\.1"),
        ("remembering", add_memory, "remembers earlier steps"),
        ("swallowed", lambda _: None, "did not load the tensor"),
    ],
)
def test_weights_that_did_not_load_are_refused_and_the_old_ones_stay(
    server, tiny_lerobots, tmp_path, name, damage, reason
):
    server.load(tiny_lerobots / "diffusion", "click_bell")
    before = predict(server)
    damage(folder := shutil.copytree(tiny_lerobots / "act", tmp_path / name))
    with pytest.raises(PolicyError, match=reason):
        server.load(folder, "click_bell")
    np.testing.assert_array_equal(predict(server), before)


def test_an_interpreter_without_lerobot_is_named(tmp_path):
    with pytest.raises(ServerError, match=r"has no module .* environment with LeRobot"):
        ServerProcess(sys.executable, lay_out_lerobot(tmp_path / "act"), "click_bell", gpu=False, kind="lerobot")
