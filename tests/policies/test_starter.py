"""The starter's NumPy policy against the Torch network that it was trained as."""

import io
from functools import partial

import numpy as np
import pytest

from pace.samplers.rtc import prefix_weights
from policies.base import Observation
from policies.flow import Guidance, guided_velocity
from policies.starter.network import CHUNK, FLOW_STEPS, LAYERS, StarterPolicy
from policies.starter.recipe import Recipe

torch = pytest.importorskip("torch")
TIMES = np.linspace(0, 1, 120)[:, None]


@pytest.fixture(scope="module")
def weights():
    from policies.starter.training import train

    goals = np.random.default_rng(0).uniform(0.5, 1.5, (12, 18))
    return train([(np.sin(2 * TIMES * goal[:14]), np.tile(goal, (120, 1))) for goal in goals], Recipe(12, 400))


@pytest.fixture
def seen():
    return Observation(np.sin(np.full(14, 0.4)), "", objects=np.ones(18))


@pytest.mark.parametrize("jacobian", [None, True, False])
def test_numpy_gives_torchs_chunk_with_and_without_guidance(weights, seen, jacobian):
    from policies.starter import training

    stored = {name: torch.from_numpy(array).float() for name, array in np.load(io.BytesIO(weights)).items()}
    network = training.Network(32).requires_grad_(False)
    for name, layer in zip(LAYERS, network.layers, strict=True):
        layer.weight[:], layer.bias[:] = stored[name] * stored[f"{name}_step"], stored[f"{name}_bias"]
    features = (torch.tensor([*seen.state, *seen.objects]).float() - stored["mean"]) / stored["spread"]

    def field(time, chunk):
        return (network(features[None], chunk, torch.full((1, 1), time)) - chunk) / (1 - time)

    def vjp(function, point):
        value = function(point := point.detach().requires_grad_())
        return value.detach(), partial(torch.autograd.grad, value, point)

    guide = Guidance(seen.state + np.full((20, 14), 0.1), prefix_weights(3, 20), 5.0 * (jacobian is not None), jacobian)
    target, mask = (torch.tensor(part).float() for part in guide.padded(CHUNK))
    state = torch.tensor(seen.state).float()
    chunk = torch.from_numpy(np.random.default_rng(7).standard_normal((1, CHUNK, 14), np.float32))
    for step, gain in enumerate(guide.gains(FLOW_STEPS).tolist()):
        towards, time = ((target - state) / stored["scale"], mask, gain), step / FLOW_STEPS
        chunk = chunk + guided_velocity(partial(field, time), chunk, time, *towards, jacobian and vjp) / FLOW_STEPS
    expected = (state + chunk * stored["scale"]).clamp(stored["lowest"], stored["highest"])
    found = StarterPolicy(weights).sample(seen, [7], guidance=None if jacobian is None else vars(guide))
    np.testing.assert_allclose(found["actions"], expected, atol=1e-4)


def test_a_chunk_is_the_same_alone_and_in_a_batch(weights, seen):
    policy = StarterPolicy(weights)
    np.testing.assert_array_equal(
        policy.sample(seen, range(20))["actions"], [policy.predict(seen, n) for n in range(20)]
    )


def test_guidance_leaves_no_spikes(weights, seen):
    policy = StarterPolicy(weights)
    plain = policy.predict(seen, 0)
    guidance = {"target": plain[:25] + 0.05, "weights": prefix_weights(5, 25), "strength": 5.0, "jacobian": True}
    guided = policy.sample(seen, [0], guidance=guidance)["actions"][0]
    roughness = [np.linalg.norm(np.diff(chunk, 2, axis=0), axis=1) for chunk in (plain, guided)]
    assert (guided - plain)[:5].mean() > 0.001
    assert roughness[1].max() < 2 * roughness[0].max()


def test_the_weights_are_small_and_hold_no_pickle(weights):
    assert len(weights) < 330_000
    assert {array.dtype.kind for array in np.load(io.BytesIO(weights), allow_pickle=False).values()} == {"i", "f"}
