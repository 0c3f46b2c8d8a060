import numpy as np
import pytest

import records
from analysis import InputError, load, tables
from analysis.render.canvas import GREEN
from analysis.render.timeline import spans
from analysis.studies.rollout import drawing_of
from analysis.timeline import write_timeline
from pace import Executor
from pace.context import Prediction
from pace.timing import ControlLoop, Latency
from tests.analysis.synthetic import disturbance, edit_episodes, latency, write_chunks, write_job


class Varied:
    def horizon(self, chunk, context):
        return (3, 50, 17, 30)[context.step % 4]


@pytest.mark.parametrize(("delay", "mode"), [(0, "wait"), (5, "wait"), (5, "async"), (25, "async")])
@pytest.mark.parametrize("ticks", [55, 123, 200])
def test_each_action_is_placed_at_the_tick_at_which_the_control_loop_ran_it(delay, mode, ticks):
    loop, sources, looks = ControlLoop(Executor(Varied()), Latency(delay, mode)), [], []

    def look():
        looks.append(len(sources))
        return None, lambda *_: [Prediction(np.zeros((50, 14)))]

    for _ in range(ticks):
        sources.append(None if loop.tick(look) is None else loop.source)
    queries = {id(made.prediction): query for query, made in enumerate(loop.decisions)}
    ran = {tick: (queries[id(at[0])], at[1]) for tick, at in enumerate(sources) if at and id(at[0]) in queries}
    waited = sources.count(None)
    episode = records.Episode(0, 0, 0, "", True, "success", ticks - waited, loop.horizons, 1.0, waited=waited)
    placed = spans(episode, Latency(delay, mode))
    assert {span.origin + index: (query, index) for query, span in enumerate(placed) for index in span.run} == ran
    assert [span.asked for span in placed] == looks[: len(placed)]


def saved(root, label="fixed_h25", **notes):
    folder = write_job(root, "place_shoe", label, [1], **disturbance("push"), **latency(5, "wait"))
    return records.read_job(folder), next(records.read_episodes(folder)), write_chunks(folder, 0, **notes)


def test_events_holds_and_notes_are_drawn_at_their_ticks(tmp_path):
    left, right, note = drawing_of(*saved(tmp_path, trust=[0.5, np.nan, 0.25, 1]), "fixed_h25").draw().axes
    assert [line.get_xdata()[0] for line in left.lines if line.get_color() == GREEN] == [33]
    assert [text.get_text() for text in right.texts] == ["pushed shoe, by [0.03, -0.04]"]
    assert [(hold.get_x(), hold.get_width()) for hold in left.patches] == [(25, 5), (55, 5), (85, 5)]
    assert note.get_title("left") == "note: trust"
    np.testing.assert_array_equal(note.lines[0].get_xydata(), [[0, 0.5], [25, np.nan], [55, 0.25], [85, 1]])


def test_a_png_is_written_only_from_the_episodes_own_chunks(tmp_path):
    job, episode, chunks = saved(tmp_path, **{"$\\odd 日$": [1]})
    (tmp_path / "torn.npz").write_bytes(chunks.read_bytes()[:200])
    for wrong in saved(tmp_path, "pace")[2], tmp_path / "torn.npz", tmp_path / "missing.npz":
        with pytest.raises(InputError, match="cannot be read"):
            write_timeline(job, episode, wrong, tmp_path / "new" / "timeline.png")
    assert not (tmp_path / "new").exists()
    write_timeline(job, episode, chunks, tmp_path / "new" / "timeline.png")
    assert (tmp_path / "new" / "timeline.png").read_bytes().startswith(b"\x89PNG")


def test_a_policy_that_gives_poses_gets_its_speeds_in_metres_and_its_failed_plans(tmp_path):
    folder = write_job(tmp_path, "place_shoe", "fixed_h50", [1], robotwin={"actions": "ee"})
    edit_episodes(folder, failed_plans=3)
    chunks = np.zeros((2, 50, 16))
    chunks[:, :, 8] = 0.01 * np.arange(50)  # the right hand's x
    np.savez(tmp_path / "poses.npz", chunks=chunks, horizons=[50, 50])
    found = records.read_job(folder), next(records.read_episodes(folder)), tmp_path / "poses.npz"
    _, right = drawing_of(*found, "fixed_h50").draw().axes
    assert right.get_ylabel() == "Right arm speed (m/s)"
    np.testing.assert_allclose(right.lines[0].get_ydata(), 0.5)
    assert tables(load(tmp_path))["starter/cost"]["failed_plans"].item() == 3
