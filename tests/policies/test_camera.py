"""The camera policy, on films of the real expert."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from envs.robotwin.source import simulator_imports
from pace_actions.objects import FEATURES, POSITION, X_AXIS, Z_AXIS
from policies.base import CAMERAS, Observation
from policies.camera import perceiver
from policies.camera.estimates import Estimates
from policies.camera.examples import Examples
from policies.camera.policy import CameraPolicy, unpack
from policies.starter.recipe import Recipe
from tests.envs.conftest import starter  # noqa: F401
from tests.envs.support import reset

training = pytest.importorskip("policies.camera.training", reason="needs Torch")
STEPS = 150


@pytest.fixture(scope="module")
def sim(starter):  # noqa: F811
    return replace(starter, shader="cpu", picture_size=perceiver.PICTURE_SIZE, stepping="fast")


def films_of(sim, task, seeds):
    with simulator_imports():
        from envs.expert.films import filmed

        return [pickle.loads(found.film) for seed in seeds if (found := filmed(sim, task, seed)).film]


@pytest.fixture(scope="module")
def films(sim):
    return films_of(sim, "click_bell", range(12))


@pytest.fixture(scope="module")
def weights(films):
    state = training.train_perceiver(films, None, range(STEPS), STEPS, seed=0)
    return training.train_flow(films, state, Recipe(train_steps=20))


def observation_of(sim, seed):
    return Observation(instruction="", **vars(reset(sim, "click_bell", seed, render=True).observe(CAMERAS)))


def test_its_chunks_do_not_change_when_the_true_states_are_scrambled_and_do_with_the_pictures(sim, weights):
    policy, seen = CameraPolicy(weights), observation_of(sim, 50_000)
    scrambled = replace(seen, objects=np.random.default_rng(0).normal(size=FEATURES))
    np.testing.assert_array_equal(policy.predict(scrambled, 3), policy.predict(seen, 3))
    other = replace(seen, images=observation_of(sim, 50_001).images)
    assert not np.array_equal(policy.predict(other, 3), policy.predict(seen, 3))


def test_it_finds_the_object_in_scenes_that_it_has_not_seen(sim, weights):
    policy, errors = CameraPolicy(weights), []
    for seed in range(50_000, 50_006):
        seen = observation_of(sim, seed)
        errors.append(np.linalg.norm((policy.sample(seen, [0])["estimates"][0] - seen.objects)[POSITION]))
    assert np.median(errors) < 0.03  # the bell may be anywhere in half a metre


def test_numpy_estimates_what_torch_does(sim, weights, monkeypatch):
    torch, seen = training.torch, observation_of(sim, 50_000)
    monkeypatch.setattr(training, "_precision", lambda: torch.float32)
    matrices = [seen.camera_matrices[camera] for camera in CAMERAS]
    pictures, extrinsics = np.array([list(seen.images.values())]), np.array([[one.extrinsic for one in matrices]])
    inputs = perceiver.Inputs.of(pictures, extrinsics, matrices[0].intrinsic[0, 0], seen.state[None], np.float32)
    layers = {name: torch.tensor(layer).float() for name, layer in unpack(weights).items()}
    positions, traits = (part[0].numpy() for part in training._votes(layers, inputs).pooled())
    expected = Estimates(positions, traits, seen.end_effectors).object_states()
    np.testing.assert_allclose(CameraPolicy(weights).sample(seen, [0])["estimates"][0], expected, atol=1e-4)


def test_training_in_parts_gives_the_same_weights(films):
    whole = training.train_perceiver(films, None, range(4), 4, seed=1)
    parts = training.train_perceiver(films, training.train_perceiver(films, None, range(2), 4, 1), range(2, 4), 4, 1)
    np.testing.assert_equal(parts, whole)


def test_true_traits_give_back_the_true_states(sim):
    seen = Observation(instruction="", **vars(reset(sim, "place_bread_basket").observe()))
    objects = seen.objects.reshape(-1, FEATURES)
    estimates = Estimates(objects[:, POSITION], perceiver.traits_of(objects), seen.end_effectors)
    np.testing.assert_allclose(estimates.object_states(), seen.objects, atol=1e-5)


@pytest.mark.parametrize("task", ["place_shoe", "open_laptop"])
def test_a_moved_object_is_drawn_as_the_simulator_draws_it_there(sim, task):
    from scipy.spatial.transform import Rotation

    from envs.starter.tasks import seen_objects

    seed, (film,) = next((seed, films) for seed in range(10) if (films := films_of(sim, task, [seed])))
    env = reset(replace(sim, stepping="exact"), task, seed, render=True)
    (thing,), centre, shift = seen_objects(env.task), film.objects[0, 0, POSITION], np.array([0.04, -0.02, 0])
    pose, turn = thing.actor.get_pose(), Rotation.from_euler("z", 0.7)
    turned = type(pose)(centre + shift, np.roll(turn.as_quat(), 1)) * type(pose)(-centre) * pose
    thing.actor.set_pose(turned)
    env.task.scene.step()
    pictures, owners, _, objects = film.view(0, np.array([[*shift, 0.7]]), np.zeros((3, 7)))
    seen = env.observe(CAMERAS)
    assert (owners == 0).sum() > 50
    assert (np.abs(pictures[0].astype(int) - seen.images["head_camera"]) > 40).mean() < 0.003
    for part in POSITION, X_AXIS, Z_AXIS:
        np.testing.assert_allclose(objects[0, part], seen.objects[part], atol=0.01)


def test_objects_that_look_alike_are_numbered_by_where_they_are(sim):
    bowls, blocks = (Examples(films_of(sim, task, [0, 1])) for task in ("stack_bowls_two", "stack_blocks_two"))
    swap = np.array([[[1, 0, 0, 0], [-1, 0, 0, 0]], [[-1, 0, 0, 0], [1, 0, 0, 0]]])
    for examples, expected in (bowls, [True, True]), (blocks, [False, True]):
        positions = examples.batch([(examples.films[0], 0)] * 2, swap, np.zeros((2, 3, 7))).positions
        assert (positions[:, 0, 0] < positions[:, 1, 0]).tolist() == expected
