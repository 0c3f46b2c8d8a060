"""What `runners.show` says of an episode. The replay itself is tested with the runners."""

import pytest
from matplotlib.figure import Figure

import records
from runners import show
from runners.cli import replay
from runners.episode.play import Result
from tests.analysis.synthetic import disturbance, write_chunks, write_job
from tests.envs.test_failures import still_track

TRACK = still_track()


@pytest.mark.parametrize(("index", "was_pushed"), [(0, True), (3, False)])
def test_an_episode_whose_push_was_skipped_says_so(tmp_path, monkeypatch, capsys, index, was_pushed):
    folder = write_job(tmp_path, "place_shoe", "pace", [1] * 4, **disturbance("push"))
    result = Result(list(records.read_episodes(folder))[index], write_chunks(folder, index).read_bytes(), track=TRACK)
    monkeypatch.setattr(replay, "play_again", lambda *_, video: [replay.Replay(records.read_job(folder), result, True)])
    titles, write = [], Figure.text

    def text(figure, x, y, words, **look):
        titles.append(" ".join(words.split()))
        return write(figure, x, y, words, **look)

    monkeypatch.setattr(Figure, "text", text)
    assert show.main([str(folder), str(index), "--out", str(tmp_path / "shown")]) == 0
    for said in capsys.readouterr().out, " ".join(titles):
        assert ("No push happened" in said) != was_pushed


def test_two_jobs_must_have_played_the_same_scene(tmp_path, capsys):
    folders = [str(write_job(tmp_path, task, "pace", [1])) for task in ("place_shoe", "click_bell")]
    assert show.main([*folders, "0"]) == 2
    assert "scene 100000 of place_shoe (starter) and scene 100000 of click_bell" in capsys.readouterr().err
