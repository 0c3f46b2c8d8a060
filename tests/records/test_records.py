import json
import resource
import signal
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from records import Episode, Job, JobBusyError, JobWriter, RecordError, find_jobs, read_episodes, read_job

JOB = Job("starter", "place_shoe", "pace", {"rule": {"name": "pace", "threshold": 0.05}}, episodes=20)


def episode(index, success=True, instruction="place the shoe", horizons=(20, 30), jerk=1.5):
    termination = "success" if success else "step_limit"
    return Episode(
        index, 100_000 + index, 0, instruction, success, termination, 44, list(horizons), 1.0, {"rms_jerk": jerk}
    )


outcomes = st.tuples(st.booleans(), st.text(), st.lists(st.integers(1, 50)), st.none() | st.floats(0, 1e9))
jobs = st.lists(outcomes, min_size=1, max_size=5).map(lambda rows: [episode(i, *row) for i, row in enumerate(rows)])


def write(folder, episodes):
    with JobWriter(folder, JOB) as writer:
        for one in episodes:
            if one.episode not in writer.scene_seeds:
                writer.append(one)
    return folder / "episodes.jsonl"


@given(jobs, st.floats(0, 1))
def test_a_job_cut_off_at_any_byte_reads_as_a_prefix_and_resumes_to_the_same_file(episodes, share):
    with tempfile.TemporaryDirectory() as name:
        path = write(Path(name), episodes)
        whole = path.read_bytes()
        assert (list(read_episodes(path.parent)), read_job(path.parent)) == (episodes, JOB)
        path.write_bytes(cut := whole[: round(share * len(whole))])
        read = list(read_episodes(path.parent))
        assert read == episodes[: len(read)]
        assert len(read) >= cut.count(b"\n")
        assert write(path.parent, episodes).read_bytes() == whole


@pytest.mark.parametrize(("extra", "cause"), [("{broken\n", "damaged at line 2"), (episode(0).to_json(), "duplicate")])
def test_damage_before_the_last_line_is_reported_and_left_untouched(tmp_path, extra, cause):
    path = write(tmp_path, [])
    path.write_text(text := episode(0).to_json() + extra + episode(1).to_json() + '{"torn')
    with pytest.raises(RecordError, match=cause):
        JobWriter(tmp_path, JOB)
    assert path.read_text() == text


def test_a_second_writer_is_refused_until_the_first_is_gone(tmp_path):
    with JobWriter(tmp_path, JOB), pytest.raises(JobBusyError):
        JobWriter(tmp_path, JOB)
    assert write(tmp_path, [episode(0)]).read_text() == episode(0).to_json()


def test_a_full_disk_leaves_no_part_of_a_line(tmp_path):
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with JobWriter(tmp_path, JOB) as writer:
        writer.append(episode(0))
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(episode(0).to_json()) + 40, before[1]))
            with pytest.raises(OSError, match="too large"):
                writer.append(episode(1))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
            signal.signal(signal.SIGXFSZ, handler)
        writer.append(episode(1))
    assert list(read_episodes(tmp_path)) == [episode(0), episode(1)]


def test_identity_follows_the_settings_and_nothing_else(tmp_path):
    assert replace(JOB, episodes=900, provenance={"ray": "2"}, rule="mine").id == JOB.id
    other = replace(JOB, settings={"rule": {"name": "pace", "threshold": 0.06}})
    assert len({JOB.id, other.id, replace(JOB, task="click_bell").id, replace(JOB, setup="paper").id}) == 4
    write(tmp_path, [])
    with pytest.raises(RecordError, match="settings"):
        JobWriter(tmp_path, other)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "job.json").write_text(JOB.to_json().replace('"format": 3', '"format": 4'))
    with pytest.raises(RecordError, match="Upgrade"):
        read_job(tmp_path)


def test_nan_in_a_job_is_damage(tmp_path):
    (tmp_path / "job.json").write_text(JOB.to_json().replace("0.05", "NaN"))
    with pytest.raises(RecordError, match="damaged"):
        read_job(tmp_path)


@pytest.mark.parametrize("folder", find_jobs(Path(__file__).with_name("released")), ids=lambda folder: folder.name)
def test_a_released_job_opens_whole(folder):
    stored, job = json.loads((folder / "job.json").read_text()), read_job(folder)
    assert {name: getattr(job, name) for name in stored if name != "format"} | {"format": stored["format"]} == stored
    lines = [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]
    assert len(lines) == 3
    for line, found in zip(lines, read_episodes(folder), strict=True):
        assert line.items() <= vars(found).items()
    own = [name for name in ("threshold", "horizon", "percentile") if job.is_per_task(f"rule.{name}")]
    assert own == {"pace": ["threshold"], "matched": ["horizon"], "fixed_h25": []}[job.rule]
    assert job.is_per_task("checkpoint.weights") and not job.is_per_task("checkpoints")


def test_older_records_say_how_often_the_policy_was_called():
    def calls(samples):
        return Episode(0, 0, 0, "", False, "step_limit", 400, [25] * 16, 1.0, samples=samples).calls

    assert [calls(samples) for samples in (-1, 3, 18, 320)] == [16, 3, 18, 16]


def test_a_job_says_that_its_results_decided_its_length_for_as_long_as_they_may_have(tmp_path):
    def sweep(asked, played, until=False):
        provenance = {"until": {"episodes": asked}} if until else {}
        with JobWriter(tmp_path, replace(JOB, episodes=asked, provenance=provenance)) as writer:
            for index in range(len(writer.scene_seeds), played):
                writer.append(episode(index))
        return read_job(tmp_path).episodes, "until" in read_job(tmp_path).provenance

    assert sweep(100, 7) == (100, False)  # it is interrupted
    assert sweep(5, 5, until=True) == (7, True)
    assert sweep(10, 10, until=True) == (10, True)
    assert sweep(10, 10) == (10, True)
    assert sweep(20, 20) == (20, False)
    assert sweep(5, 5, until=True) == (20, False)


def compress(path):
    subprocess.run(["gzip", path], check=True)
    return path.with_name("episodes.jsonl.gz")


def test_a_compressed_job_is_read_and_never_written(tmp_path):
    episodes = [episode(0), episode(1, success=False)]
    compress(write(tmp_path, episodes))
    with pytest.raises(RecordError, match="gunzip"):
        JobWriter(tmp_path, JOB)
    assert list(read_episodes(tmp_path)) == episodes


@given(st.floats(0, 0.99))
def test_a_compressed_job_that_was_cut_off_is_damaged_and_not_shorter(share):
    with tempfile.TemporaryDirectory() as name:
        path = compress(write(Path(name), [episode(index) for index in range(5)]))
        whole = path.read_bytes()
        path.write_bytes(whole[: 1 + int(share * len(whole))])
        with pytest.raises(RecordError, match="damaged"):
            list(read_episodes(path.parent))
