"""The sweep command on the real simulator."""

import json
from collections import Counter

import numpy as np
import pytest

import records
from analysis.report import main as report
from pace import ChunkBroker, Pace, calibrate
from tests.conftest import ROOT
from tests.pace.motions import wandering
from tests.runners.conftest import TINY

WAVER = ("task=click_bell", "policy=custom", "policy._target_=tests.runners.plugins.Waver", "workers=0")


def test_a_first_run_shows_its_stages_and_result_and_none_of_upstreams_noise(trained):
    shared = trained.cache.parent
    *stages, setup, header, row, where = (shared / "output.txt").read_text().splitlines()
    expected = {"Recording demonstrations", "Training policies", "Running episodes"}
    assert {line.partition(":")[0].partition(",")[0] for line in stages} == expected
    assert (setup.split()[:2], row.split()[:3]) == (["Setup:", "starter"], ["click_bell", "pace", "6"])
    assert "95% interval" in header
    assert "runs/starter-click_bell-pace-" in where
    assert sorted(path.name for path in shared.iterdir()) == ["cache", "output.txt", "runs"]


@pytest.mark.parametrize("workers", [0, 1])
def test_records_are_the_same_for_any_number_of_workers_and_when_extended(trained, workers):
    trained.run(*TINY, "episodes=2", "workers=0")
    (path,) = trained.folder.glob("runs/*/episodes.jsonl")
    first = path.read_bytes()
    trained.run(*TINY, "episodes=6", f"workers={workers}")
    assert trained.records() == trained.records("reference")
    assert path.read_bytes().startswith(first)
    assert "Running" not in trained.run(*TINY, "episodes=6")


def test_every_experiment_runs_and_reports_and_all_rules_meet_the_same_scenes(trained):
    experiments = "experiment=main_table,horizon_sweep,matched_horizon,profile_ablation,sensitivity,rivals"
    trained.run("-m", experiments, *TINY, "rule.horizon=10,25,40,50", "episodes=2", "save_chunks=1", "workers=0")
    found = {rule: episodes for (_, rule), episodes in trained.records().items()}
    assert {"pace_cartesian_raw", "pace_d5_rho0", "pace_active", "pace_floor", "gripper", "pace+lowpass"} < set(found)
    assert {"aac", "chunktrust", "pace+bid", "fixed_h25+rtc"} < set(found)
    assert len({str([(e["scene_seed"], e["instruction"]) for e in episodes]) for episodes in found.values()}) == 1
    folders = {rule: folder for (_, rule), folder in trained.folders().items()}
    first_chunks = {
        np.load(records.chunks_path(folder, 0))["chunks"][0].tobytes()
        for rule, folder in folders.items()
        if not any(sampler in rule for sampler in ("bid", "medoid", "keystone"))
    }
    assert len(first_chunks) == 1  # so the noise is the same too
    rules = {rule: records.read_job(folder).settings["rule"] for rule, folder in folders.items()}
    horizons = [horizon for episode in found["pace"] for horizon in episode["horizons"]]
    assert rules["matched"]["horizon"] == round(np.mean(horizons))
    assert dict(rules["shuffled"]["counts"]) == Counter(horizons)
    own = ("pace", "pace_raw", "pace_cartesian", "pace_cartesian_raw", "pace_rho25", "pace_floor")
    assert len({rules[rule]["threshold"] for rule in own}) == len(own)
    assert report([str(trained.folder / "runs"), "--out", str(trained.folder / "report")]) == 0
    figures = {path.stem for path in trained.folder.glob("report/starter/*.png")}
    assert {"main", "sweeps", "matched", "ablation", "sensitivity", "rivals_smoothness", "timeline"} < figures


def test_matched_and_fixed_jobs_share_their_episodes_and_a_dry_run_counts_them(trained):
    assert "2 jobs, 0 episodes done, 6 remaining" in trained.run(*TINY, "rule=matched", "episodes=3", "dry_run=true")
    assert not (trained.folder / "runs").exists()
    trained.run(*TINY, "rule=matched", "episodes=3", "workers=0")
    matched = trained.folders()["click_bell", "matched"]
    horizon = records.read_job(matched).settings["rule"]["horizon"]
    fixed = *TINY, "rule=fixed", f"rule.horizon={horizon}"
    planned = trained.run(*fixed, "episodes=5", "dry_run=true")
    assert "3 episodes done, 2 remaining" in planned
    assert "Estimate" in planned
    assert "Running" not in trained.run(*fixed, "episodes=3")
    twin = trained.folders()["click_bell", f"fixed_h{horizon}"]
    assert list(records.read_episodes(twin)) == list(records.read_episodes(matched))


def test_a_users_rule_and_a_calibration_from_files_plug_in(place):
    found = calibrate([wandering(0, 200)])
    found.save(place.folder / "calibration.json")
    (place.folder / "demos" / "click_bell").mkdir(parents=True)
    np.save(place.folder / "demos" / "click_bell" / "0.npy", wandering(0, 200))
    own_rule = "rule._target_=tests.runners.plugins.Half", "+rule.share=0.2"
    place.run(*WAVER, "-m", "rule=custom,pace", *own_rule, "calibration.file=calibration.json", "episodes=1")
    assert set(place.records()["click_bell", "Half"][0]["horizons"]) == {10}
    assert place.records()["click_bell", "Half"][0]["termination"] == "invalid_action"
    job = records.read_job(place.folders()["click_bell", "pace"])
    assert job.settings["rule"]["threshold"] == pytest.approx(found.threshold)
    assert "Running" not in place.run(*WAVER, "calibration.demos=demos", "episodes=1")  # it is the same job
    assert "smoothing" in place.run(*WAVER, "calibration.file=calibration.json", "rule.smoothing=false", status=2)


def test_the_wrapper_executes_what_the_sweep_did(trained):
    from pace.filters import Blend
    from pace.smoothness import smoothness

    trained.run(*TINY, "filter=blend", "episodes=1", "save_chunks=true", "workers=0")
    (folder,) = trained.folders().values()
    (episode,) = records.read_episodes(folder)
    chunks = iter(np.load(records.chunks_path(folder, 0))["chunks"])
    broker = ChunkBroker(lambda _: next(chunks), Pace(records.read_job(folder).settings["rule"]["threshold"]), Blend())
    actions = [broker.infer({})["actions"] for _ in range(episode.steps)]
    assert broker.horizons == episode.horizons
    assert smoothness(actions, broker.horizons) == pytest.approx(episode.smoothness, rel=1e-4)


def test_the_paper_setup_runs_on_the_real_robot_with_published_thresholds_and_says_how(place, real_assets):
    options = *WAVER, "setup=paper", f"robotwin.root={real_assets}", "episodes=1"
    assert "robotwin.expert=cpu" in place.run(*options, status=2)
    place.run(*options, "robotwin.expert=cpu")
    job = records.read_job(place.folders()["click_bell", "pace"])
    expected = {"source": "runtime", "expert": "cpu", "stepping": "exact", "instruction_type": "unseen"}
    assert expected.items() < job.settings["robotwin"].items()
    assert job.provenance["threshold"] == {"source": "published"}
    assert str(real_assets) not in json.dumps(job.to_json())


def test_a_policy_sees_only_its_cameras_at_queries_and_filming_changes_nothing(place, vulkan):
    import imageio_ffmpeg

    watcher = (
        *WAVER,
        "policy._target_=tests.runners.plugins.Watcher",
        "+policy.out=.",
        "policy._ignore_=[out]",
        "rule=fixed",
        "episodes=1",
    )

    def seen():
        return {path.name: dict(np.load(path)) for path in place.folder.glob("*.npz")}

    place.run(*watcher, "results_dir=unfilmed")
    unfilmed = seen()
    place.run(*watcher, "video=failures")
    assert place.records() == place.records("unfilmed")
    np.testing.assert_equal(seen(), unfilmed)
    (episode,) = place.records()["click_bell", "fixed_h25"]
    assert len(unfilmed) == len(episode["horizons"]) + 1
    assert all(set(images) == {"head_camera", "left_camera"} for images in unfilmed.values())
    _, *frames = imageio_ffmpeg.read_frames(records.video_path(place.folders()["click_bell", "fixed_h25"], 0))
    marked = [index for index, frame in enumerate(frames) if frame[0] > 180 and frame[2] < 60]
    assert (len(frames), marked) == (episode["steps"] + 1, list(range(0, episode["steps"], 25)))


def test_a_policy_in_degrees_is_a_setup_error_that_names_the_values(place):
    output = place.run(*WAVER, "policy._target_=tests.runners.plugins.Degrees", "rule=fixed", "episodes=2", status=1)
    assert "starts far from the arm" in output and "the targets were [90.0" in output
    assert place.stored() == 0


def test_the_summary_counts_invalid_actions_and_claims_no_horizon_that_did_not_run(place):
    output = place.run(
        *WAVER, "policy._target_=tests.runners.plugins.Short", "rule=fixed", "rule.horizon=40", "episodes=2"
    )
    header, row = output.splitlines()[-3:-1]
    assert ("fixed_h40 (ran as 32)" in row, header.split()[-1], row.split()[-1]) == (True, "invalid", "2")


def test_a_filter_that_spoils_the_plan_is_blamed_and_not_scored(place):
    own = "filter=custom", "filter._target_=tests.runners.plugins.Spoil"
    assert "the filter Spoil" in place.run(*WAVER, "rule=fixed", *own, "episodes=2", status=1)
    assert place.stored() == 0


def test_two_leaders_with_one_mean_horizon_each_get_their_follower_and_share_its_episodes(place):
    own = "rule=matched", "rule.follows=custom", "rule._target_=tests.runners.plugins.Half", "episodes=1"
    place.run(*WAVER, *own, "rule.name=A")
    assert "1/1 after" in place.run(*WAVER, *own, "rule.name=B")  # the leader's episode, and not the follower's
    found = place.records()
    assert {rule for _, rule in found} == {"A", "B", "matched_A", "matched_B"}
    assert found["click_bell", "matched_B"] == found["click_bell", "matched_A"]


def test_latency_and_disturbances_run_and_report_and_every_rule_meets_the_same_push(trained):
    for grid in "experiment=latency latency.steps=0,5", "experiment=disturbances disturbance.latest=5":
        trained.run("-m", *grid.split(), "rule.horizon=25", *TINY, "episodes=1", "workers=0")
    found = {}
    for folder in records.find_jobs(trained.folder / "runs"):
        job, (episode,) = records.read_job(folder), records.read_episodes(folder)
        condition = job.settings.get("latency", {}).get("mode") or job.settings.get("disturbance", {}).get("name")
        found[job.rule, condition] = episode
    assert found["pace", "push"].events == found["fixed_h25", "push"].events != []
    waiting, running = found["fixed_h25", "wait"], found["fixed_h25", "async"]
    assert 0 <= waiting.waited - 5 * (len(waiting.horizons) - 1) <= 5 < waiting.waited + 1
    assert (running.waited, running.samples > len(running.horizons)) == (0, True)
    assert found["fixed_h25+rtc", "async"].smoothness["boundary_jump"] < running.smoothness["boundary_jump"]
    assert report([str(trained.folder / "runs"), "--out", str(trained.folder / "report")]) == 0
    assert {"latency", "disturbances"} < {path.stem for path in trained.folder.glob("report/*/*.png")}


def test_the_manuals_rule_that_asks_for_samples_runs_and_they_are_counted(trained):
    code = (ROOT / "docs/rules.md").read_text().partition("# my_spread.py")[2].partition("```")[0]
    (trained.folder / "my_spread.py").write_text(code)
    trained.run(*TINY, "rule=custom", "rule._target_=my_spread.Spread", "episodes=1", "save_chunks=1", "workers=0")
    (folder,) = trained.folders().values()
    (episode,) = records.read_episodes(folder)
    assert (
        episode.samples == 9 * len(episode.horizons) == 9 * len(np.load(records.chunks_path(folder, 0))["note_spread"])
    )


@pytest.mark.parametrize(
    ("option", "need"), [("rule=chunktrust", "denoising trace"), ("sampler=rtc", "guided denoising")]
)
def test_what_the_policy_cannot_give_is_refused_before_the_sweep_starts(place, option, need):
    assert need in place.run(*WAVER, option, status=2)
    assert not (place.folder / "runs").exists()
