"""Our server on real openpi code, with tiny random weights."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from openpi_client.websocket_client_policy import WebsocketClientPolicy

from policies.base import CAMERAS, PolicyError
from policies.openpi.client import OpenPiClient
from policies.pi05.checkpoints import Pi05Checkpoints
from policies.serving.launch import ServerProcess
from tests.policies.fixtures import run_stock_server
from tests.policies.support import observe, request_for

JOINTS = [0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "server.log"


@pytest.fixture(scope="module")
def server(tiny_python, tiny_checkpoints, log):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_LOG_COMPILES", "1")
        server = ServerProcess(tiny_python, tiny_checkpoints / "click_bell", "click_bell", gpu=False, log=log)
    with server:
        yield server


@pytest.fixture
def swappable(server, tiny_checkpoints):
    yield server
    server.load(tiny_checkpoints / "click_bell", "click_bell")


def predict(url, observation=None, seed=7, task=None):
    with closing(OpenPiClient(url, task=task)) as client:
        return client.predict(observation or observe(), seed)


def test_chunks_are_those_of_openpis_own_server_given_the_same_noise(server, openpi_python, tiny_checkpoints):
    stock = run_stock_server(openpi_python, tiny_checkpoints / "click_bell", noise_seed=7)
    with stock as url, closing(OpenPiClient(url, task="click_bell")) as client:
        assert client.describe() == {"noise_seeded": False}
        for scene in range(3):
            theirs = client.predict(observe(scene), seed=0)
            # Batches of one and of four round differently; another seed moves a chunk by 0.03.
            np.testing.assert_allclose(predict(server.url, observe(scene)), theirs, rtol=0, atol=1e-4)


def test_the_seed_the_prompt_and_every_camera_count(server):
    base = observe()
    chunk = predict(server.url, base)
    np.testing.assert_array_equal(predict(server.url, base), chunk)
    variants = [replace(base, instruction="place the shoe")] + [
        replace(base, images={**base.images, camera: base.images[camera] // 4}) for camera in CAMERAS
    ]
    assert not any(np.array_equal(predict(server.url, variant), chunk) for variant in variants)
    assert np.abs(predict(server.url, base, seed=11) - chunk).max() > 0.01


def test_interleaved_episodes_get_their_own_chunks_whoever_shares_the_batch(server):
    def query(index):
        return predict(server.url, observe(index), seed=3 * index)

    alone = [query(index) for index in range(12)]
    with ThreadPoolExecutor(12) as pool:
        np.testing.assert_array_equal(list(pool.map(query, range(12))), alone)
    for index, chunk in enumerate(alone):
        assert np.abs(chunk - observe(index).state).max() < 0.1


def test_joints_are_offsets_from_the_querys_own_state_and_grippers_absolute(swappable, tiny_checkpoints, tmp_path):
    checkpoint = shutil.copytree(tiny_checkpoints / "click_bell", tmp_path / "click_bell")
    shutil.copy(tiny_checkpoints / "tokenizer.model", checkpoint)
    offsets = np.linspace(0.1, 0.5, 14)
    still = f'{{"mean": {[0] * 14}, "std": {[1] * 14}, "q01": {offsets.tolist()}, "q99": {offsets.tolist()}}}'
    stats = json.loads((checkpoint / "assets/robotwin/norm_stats.json").read_text())
    stats["norm_stats"]["actions"] = json.loads(still)  # every action decodes to `offsets`
    shutil.rmtree(checkpoint / "assets")
    (checkpoint / "assets/lab/my_data").mkdir(parents=True)  # as RoboTwin's training names it
    (checkpoint / "assets/lab/my_data/norm_stats.json").write_text(json.dumps(stats))
    swappable.load(checkpoint, "click_bell")

    with ThreadPoolExecutor(6) as pool:
        chunks = list(pool.map(lambda index: predict(swappable.url, observe(index), index), range(6)))
    for index, chunk in enumerate(chunks):
        expected = offsets.copy()
        expected[JOINTS] += observe(index).state[JOINTS]
        np.testing.assert_allclose(chunk, np.tile(expected, (50, 1)), rtol=0, atol=1e-5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:openpi_client")
def test_openpis_own_client_is_served_with_fresh_noise(server):
    stock = WebsocketClientPolicy(server.url)
    with closing(stock._ws):
        first, second = (stock.infer(request_for(observe()))["actions"] for _ in range(2))
        seeded = stock.infer(request_for(observe()) | {"seed": 7})["actions"]
    assert first.shape == (50, 14) and not np.array_equal(first, second)
    np.testing.assert_array_equal(seeded, predict(server.url))


def test_a_swap_equals_a_fresh_load_and_compiles_nothing(swappable, tiny_python, tiny_checkpoints, log):
    bell = predict(swappable.url, task="click_bell")
    swappable.load(tiny_checkpoints / "place_shoe", "place_shoe")
    shoe = predict(swappable.url, task="place_shoe")
    assert np.abs(shoe - bell).max() > 0.005

    with ServerProcess(tiny_python, tiny_checkpoints / "place_shoe", "place_shoe", gpu=False) as fresh:
        np.testing.assert_array_equal(predict(fresh.url), shoe)
    swappable.load(tiny_checkpoints / "click_bell", "click_bell")
    np.testing.assert_array_equal(predict(swappable.url), bell)
    starting, _, serving = log.read_text().partition("Listening on")
    assert ("Compiling sample_actions" in starting, "Compiling sample_actions" in serving) == (True, False)


def test_the_server_describes_its_checkpoint_as_the_folder_does(server, tiny_checkpoints, tmp_path):
    with closing(OpenPiClient(server.url)) as client:
        description = client.describe()
    assert description["noise_seeded"] and description["batch_size"] == 4
    assert description["checkpoint"] == Pi05Checkpoints(str(tiny_checkpoints), tmp_path).describe("click_bell")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("missing_tensor", "time_mlp_in/bias is missing"),
        ("wrong_shape", r"time_mlp_in/kernel has shape \(32, 64\)"),
        ("lora", "LoRA"),
    ],
)
def test_faulty_tensors_are_refused_and_the_old_weights_stay(server, tiny_checkpoints, fault, reason):
    before = predict(server.url)
    with pytest.raises(PolicyError, match=reason):
        server.load(tiny_checkpoints / ".faulty" / fault, "place_shoe")
    np.testing.assert_array_equal(predict(server.url, task="click_bell"), before)


def test_a_lost_weights_file_or_a_broken_tokenizer_is_refused(server, tiny_checkpoints, tmp_path):
    checkpoint = shutil.copytree(tiny_checkpoints / "place_shoe", tmp_path / "place_shoe")
    (tmp_path / "tokenizer.model").write_text("not a tokenizer")
    with pytest.raises(PolicyError, match=r"Cannot load .*tokenizer\.model"):
        server.load(checkpoint, "place_shoe")

    shutil.copy(tiny_checkpoints / "tokenizer.model", tmp_path)
    max(checkpoint.glob("params/*/d/*"), key=lambda path: path.stat().st_size).unlink()
    with pytest.raises(PolicyError, match="Cannot read the weights"):
        server.load(checkpoint, "place_shoe")


def test_a_missing_tensor_aborts_the_start(tiny_python, tiny_checkpoints):
    with pytest.raises(PolicyError, match=r"stopped: .* time_mlp_in/bias is missing"):
        ServerProcess(tiny_python, tiny_checkpoints / ".faulty" / "missing_tensor", "click_bell", gpu=False)


def test_samples_in_one_request_are_the_chunks_of_their_seeds_and_their_traces_lead_there(server):
    with closing(OpenPiClient(server.url)) as client:
        reply = client.sample(observe(), range(5, 11), trace=True)
        np.testing.assert_array_equal(reply["actions"], [client.predict(observe(), seed) for seed in range(5, 11)])
    assert reply["trace"].shape == (6, 10, 50, 14)
    noise = np.random.default_rng(5).standard_normal((50, 32), np.float32)[:, :14]
    offsets = 0.008 * (noise + reply["trace"][0].mean(axis=0))  # the tiny checkpoint's scale
    np.testing.assert_allclose((reply["actions"][0] - observe().state)[:, JOINTS], offsets[:, JOINTS], atol=1e-4)


@pytest.mark.parametrize("jacobian", [True, False])
def test_guidance_draws_the_chunk_towards_absolute_targets_and_no_weight_changes_nothing(server, jacobian):
    target = np.tile(observe().state + 0.004 * np.isin(range(14), JOINTS), (20, 1))
    guidance = {"target": target, "strength": 5.0, "jacobian": jacobian}
    with closing(OpenPiClient(server.url)) as client:
        plain = client.predict(observe(), 7)
        guided, unweighted = (
            client.sample(observe(), [7], guidance=guidance | {"weights": np.full(20, weight)})["actions"][0]
            for weight in (1.0, 0.0)
        )
    np.testing.assert_allclose(unweighted, plain, rtol=0, atol=2e-4)
    assert np.abs(guided[:20] - target)[:, JOINTS].mean() < 0.3 * np.abs(plain[:20] - target)[:, JOINTS].mean()


def test_attention_is_each_rows_own_and_asking_for_it_changes_no_chunk(server):
    with closing(OpenPiClient(server.url)) as client:
        both = client.sample(observe(), [5, 6], outputs=["attention"])
        alone = client.sample(observe(), [6], outputs=["attention"])
        plain = client.sample(observe(), [5, 6])
    assert "attention" not in plain
    np.testing.assert_array_equal(both["actions"], plain["actions"])
    np.testing.assert_array_equal(both["attention"][1], alone["attention"][0])
    assert both["attention"].shape == (2, 50, 50)
    assert not np.array_equal(*both["attention"])
    shares = both["attention"].sum(axis=2)  # the pictures and the prompt have the rest
    assert 0.01 < shares.min() <= shares.max() < 1
