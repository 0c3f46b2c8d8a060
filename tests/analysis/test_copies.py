"""One job in several folders, as from several machines."""

import records
from analysis import jobs, load, tables
from analysis.report import main
from tests.analysis.synthetic import edit_episodes, write_chunks, write_job


def test_copies_are_joined_and_an_episode_in_both_counts_once(tmp_path):
    write_job(tmp_path / "a", "click_bell", "pace", [1, 1, 0], asked=4)
    edit_episodes(write_job(tmp_path / "b", "click_bell", "pace", {2: 0, 3: 1, 4: 1}, asked=5), seconds=9.0)
    for results in load(tmp_path), load(tmp_path / "b", tmp_path / "a"):
        (row,) = tables(results)["success"].itertuples()
        assert (row.episodes, row.successes, row.finished) == (5, 4, True)
        assert results.notes == ("Joined the copies of 1 job. An episode that is in several counts once.",)
        assert list(results.episodes()["episode"]) == [0, 1, 2, 3, 4]


def test_the_report_and_the_listing_say_where_copies_differ(tmp_path, capsys):
    first = write_job(tmp_path / "a", "click_bell", "pace", [1, 1, 1])
    second = write_job(tmp_path / "b", "click_bell", "pace", [1, 0, 1])
    note = f"Copies differ: {second} disagrees with {first} on 1 episode (episode 1: termination was success"
    results = load(tmp_path)
    assert results.notes[0].startswith(note)
    assert tables(results)["success"]["successes"].item() == 3
    assert jobs.main([str(tmp_path)]) == 0
    title, _, row, *notes = capsys.readouterr().out.splitlines()
    assert title.startswith("1 job")
    assert "3 of 3" in row
    assert row.endswith(f"{first}, {second}")
    assert notes[0].startswith(note)


def test_a_copy_that_disagrees_gives_none_of_its_episodes(tmp_path):
    write_job(tmp_path / "a", "click_bell", "pace", [1], asked=4)
    write_job(tmp_path / "b", "click_bell", "pace", [0, 0])
    assert list(load(tmp_path).episodes()["success"]) == [True]


def test_copies_whose_scene_lists_differ_count_no_scene_twice(tmp_path):
    write_job(tmp_path / "a", "click_bell", "pace", [1], asked=2)
    edit_episodes(write_job(tmp_path / "b", "click_bell", "pace", {1: 1}, asked=2), scene_seed=100_000)
    results = load(tmp_path)
    assert results.notes[0].startswith("Copies differ")
    assert len(results.episodes()) == 1


def test_videos_and_chunks_are_found_in_any_copy(tmp_path):
    write_job(tmp_path / "a", "click_bell", "pace", [1], asked=2)
    second = write_job(tmp_path / "b", "click_bell", "pace", {1: 1}, asked=2)
    write_chunks(second, 1)
    records.write_atomically(records.video_path(second, 1), b"a video")
    assert main([str(tmp_path), "--out", str(tmp_path / "report")]) == 0
    page = (tmp_path / "report/index.html").read_text()
    assert "One rollout: click_bell, pace, episode 1" in page
    assert f'href="../b/{second.name}/videos/episode_000001.mp4"' in page
