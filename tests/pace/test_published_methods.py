"""The rivals against answers from their authors' code."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pace import Executor, FixedHorizon
from pace.context import Context, Prediction
from pace.rivals import AutoHorizon, ChunkTrust, Dvac, Upcycling, aac, travel
from pace.samplers import Bid, KeyStone, MaskedBid, Medoid
from pace.samplers.rtc import prefix_weights
from pace.timing import ControlLoop, Latency
from policies.flow import Guidance, guided_velocity


@pytest.fixture
def answers(shared_data):
    return lambda name: json.loads((shared_data / "rival-answers" / f"{name}.json").read_text())


def context_of(chunks, remaining, delay=0, history=(), **outputs):
    found = [Prediction(np.array(chunk), outputs) for chunk in chunks]
    draw = lambda indices, *_: [found[i] for i in indices]  # noqa: E731
    return Context(None, np.array(remaining), delay, history, draw, list(outputs), chosen=found[0])


def pose_motion(chunk):
    """The authors' measure, for their end-effector deltas."""
    turned, motion = Rotation.identity(), []
    for count, action in enumerate(chunk, start=1):
        turned = Rotation.from_rotvec(action[3:6]) * turned
        toggled = len(set(chunk[:count, 6] >= 0)) > 1
        motion.append(np.linalg.norm(chunk[:count, :3].sum(axis=0)) + turned.magnitude() + 0.2 * toggled)
    return np.array(motion)


def test_aac(answers):
    for case in answers("aac")["cases"]:
        samples = np.array(case["samples"])
        entropies = aac.step_entropies([samples[..., :3], samples[..., 3:6]], samples[..., 6:] >= 0)
        for result in (result for result in case["results"] if result["method"] == "gaussian_bernoulli"):
            assert entropies == pytest.approx(result["step_entropy"], abs=1e-4)
            by_motion = travel.motion_horizon(pose_motion(samples[0]), result["move_th"])
            assert (by_motion, max(by_motion, aac.entropy_horizon(entropies))) == (
                result["h_motion"],
                result["horizon"],
            )
            assert "note" in case or aac.entropy_horizon(entropies) == result["h_entropy"]


def test_chunktrust(answers):
    rule = ChunkTrust()
    for query in answers("chunktrust")["queries"]:
        context = context_of(
            [query["actions"]], np.empty((0, 2)), 0, query["history"], trace=np.array(query["velocity"])
        )
        (context.chosen,) = context.predict()
        assert rule.horizon(context.chosen.chunk, context) == query["chosen_horizon"]
        assert context.notes["trust"] == pytest.approx(query["update_feedback"], abs=1e-5)
        np.testing.assert_allclose([*rule.posterior.values()], [*query["posterior_after"].values()], atol=1e-5)


def test_bid_with_its_axis_corrected(answers):
    given = answers("bid")
    for case in given["cases"]:
        remaining = np.array(given["previous_aligned"] if case["uses_previous"] else [])
        weak = np.array(given["weak"]) if case["uses_weak"] else None
        sampler = Bid(weak=None if weak is None else lambda *_, weak=weak: weak)
        kept, losses = sampler.losses(np.array(given["strong"]), remaining, weak)
        expected = dict(zip(case["kept"], case["axis_corrected"]["total_loss_of_kept"], strict=True))
        assert dict(zip(kept, losses, strict=True)) == pytest.approx(expected, abs=1e-5)
        chosen = sampler.choose(context_of(given["strong"], remaining)).chunk
        assert chosen.tolist() == given["strong"][case["axis_corrected"]["chosen"]]


def test_bid_as_real_time_chunkings_authors_do_it(answers):
    given = answers("bid_kinetix")
    for case in given["cases"]:
        sampler = MaskedBid(6, case["k"] or 1, (lambda *_: np.array(given["weak"])) if case["uses_weak"] else None)
        context = context_of(given["strong"], given["previous_aligned"][: given["mask_end"]], given["delay"])
        assert sampler.choose(context).chunk.tolist() == given["strong"][case["chosen"]]


def test_real_time_chunkings_masks(answers):
    for mask in answers("rtc")["masks"]:
        weights = prefix_weights(mask["delay"], mask["mask_end"], mask["schedule"])
        assert np.pad(weights, (0, mask["length"] - len(weights))) == pytest.approx(mask["weights"], abs=1e-5)


@pytest.mark.parametrize("name", ["rtc", "rtc_lerobot"])
def test_real_time_chunkings_guidance_with_the_jacobian_and_without(answers, name):
    torch = pytest.importorskip("torch")

    def vjp(field, x):
        value = field(x := x.detach().requires_grad_())
        return value.detach(), lambda vector: torch.autograd.grad(value, x, vector)

    toy = SimpleNamespace(**answers("rtc")["sampler"])
    matrix, bias = torch.tensor(toy.W), torch.tensor(toy.b)
    for case in (case for case in (toy.cases if name == "rtc" else answers(name)["cases"]) if case["mask_end"]):
        end, x = case["mask_end"], torch.tensor(toy.noise)
        weights = prefix_weights(case["delay"], end, case["schedule"])
        guidance = Guidance(np.array(toy.previous_aligned)[:end], weights, case["max_guidance_weight"], name == "rtc")
        towards = [torch.tensor(part).float() for part in guidance.padded(len(x))]
        for step, gain in enumerate(guidance.gains(toy.steps).tolist()):

            def field(x, time=step / toy.steps):
                return torch.tanh(matrix @ x.flatten() + bias + time).view_as(x) - x

            x = (
                x
                + guided_velocity(field, x, step / toy.steps, *towards, gain, vjp if name == "rtc" else None)
                / toy.steps
            )
        np.testing.assert_allclose(x, case["chunk"], atol=1e-5)


def test_asynchronous_timing(answers):
    for case in (case for case in answers("async_timing")["cases"] if case["valid"]):
        loop = ControlLoop(Executor(FixedHorizon(case["execute_horizon"])), Latency(case["delay"], "async"))
        executed, ticks = [], []

        def draw(*_, ticks=ticks, executed=executed, length=case["length"]):
            ticks.append(len(executed))
            return [Prediction(100.0 * len(ticks) + np.arange(length)[:, None])]

        for _ in case["executed"]:
            executed.append(loop.tick(lambda draw=draw: (None, draw))[0])
        assert (executed, ticks) == (case["executed"], case["query_ticks"])


def test_autohorizon_gives_the_second_hand_answers_from_a_plain_map_or_from_layers_and_heads(answers):
    for case in answers("autohorizon")["cases"]:
        attention, rule = np.array(case["attention"]), AutoHorizon()
        chunk = np.zeros((len(attention), 14))
        assert rule.counts(attention) == (case["N_forward"], case["N_backward"]), case["name"]
        with_prefix = np.hstack([np.random.default_rng(0).random((len(chunk), 7)), attention])
        for given in attention, np.tile(with_prefix, (3, 2, 1, 1)):
            assert rule.horizon(chunk, context_of([chunk], [], attention=given)) == case["horizon"]


def test_dvac_gives_the_reported_equations_answers_from_velocities_alone(answers):
    rule = Dvac()
    for query in answers("dvac")["queries"]:
        clean = np.array(query["clean_estimates"])
        point, trace = np.random.default_rng(0).standard_normal(clean.shape[1:]), []
        for step, estimate in enumerate(clean):
            trace.append((estimate - point) / (1 - step / len(clean)))
            point = point + trace[-1] / len(clean)
        context = context_of([point], [], trace=np.array(trace))
        assert rule.horizon(point, context) == query["horizon"]
        assert context.notes["threshold"] == pytest.approx(query["threshold"], abs=1e-6)


def test_upcycling_gives_its_authors_thresholds_and_horizons_offline_and_online(answers):
    given = answers("upcycling")
    chunks, base = np.array(given["chunks"]), given["base_horizon"]
    np.testing.assert_allclose([Upcycling(0, base).signal(chunk) for chunk in chunks], given["signals"], atol=1e-7)
    for case in given["offline"]:
        rule = Upcycling.calibrated(chunks, case["ratio"], base)
        assert rule.threshold == pytest.approx(float(case["threshold"]), abs=1e-7)
        assert list(map(rule.horizon, chunks)) == case["horizons"]
    for count, query in enumerate(given["online"]["queries"], start=1):
        rule = Upcycling.calibrated(chunks[:count], given["online"]["ratio"], base)
        assert (rule.threshold, rule.horizon(chunks[count - 1])) == pytest.approx(tuple(query.values()), abs=1e-7)


def test_keystone_and_the_medoid_pick_what_keystones_authors_do(answers):
    for case in answers("keystone")["cases"]:
        samples = np.array(case["samples"])
        for sampler, expected in (KeyStone(), "selected"), (Medoid(5), "global_medoid"):
            executor = Executor(FixedHorizon(case["executed_steps"] or 50), sampler=sampler)
            chosen = executor.decide(executor.context(None, context_of(samples, []).draw)).prediction
            np.testing.assert_array_equal(chosen.chunk, samples[case[expected]], case["name"])
