"""`until=decided`, on real Ray and files around the fake simulator, whose H = 5 is much the worst."""

import re

import pytest

import analysis
import records
from runners.sweep import main
from tests.runners.test_faults import calls, fake  # noqa: F401

GRID = "-m", "task=click_bell,place_shoe,press_stapler", "rule.horizon=5,25,26", "episodes=900"
UNTIL = "until=decided", "until.reference=fixed_h25", "until.margin=5"


def verdicts(output):
    """The last word on each comparison, as its verdict, rounds and the ends of its interval."""
    rows = re.findall(r"fixed_h25 − (\w+) +([a-z ]+?) +(\d+) +\S+ +(\S+) to (\S+)", output)
    return {rule: (verdict, int(rounds), float(low), float(high)) for rule, verdict, rounds, low, high in rows}


def test_comparisons_stop_by_their_records_alone_resume_report_and_extend(fake, place):  # noqa: F811
    output = fake(*GRID, *UNTIL, "workers=0", "results_dir=undisturbed")
    found, expected = verdicts(output), place.records("undisturbed")
    assert (found["fixed_h5"][0], found["fixed_h26"][0]) == ("higher", "alike")
    assert found["fixed_h5"][1] < found["fixed_h26"][1] < 100
    assert output.count("open") > 2
    lengths = {rule: rounds for rule, (_, rounds, *_) in found.items()} | {"fixed_h25": found["fixed_h26"][1]}
    assert {(rule, len(episodes)) for (_, rule), episodes in expected.items()} == set(lengths.items())

    (place.folder / "episode-7").write_text("always raise")
    assert "stopped by a failure" in fake(*GRID, *UNTIL, "workers=0", "limits.retries=0", status=1)
    (place.folder / "episode-7").unlink()
    assert verdicts(fake(*GRID, *UNTIL, "workers=2")) == found
    assert place.records() == expected

    def reported():
        table = analysis.tables(analysis.load(place.folder / "runs"), reference="fixed_h25")["starter/differences"]
        return table.set_index("against").loc[list(found)]

    table = reported()
    assert table["finished"].all() and table["stopped"].all()
    assert table[["ci_low", "ci_high"]].round(1).values.tolist() == [list(row[2:]) for row in found.values()]

    shortest = min(lengths.values())
    for episodes, is_stopped in (shortest, True), (shortest + 1, False):
        copy = f"results_dir=copy{episodes}", "reuse=runs", "workers=0"
        fake("-m", GRID[1], "rule.horizon=5", f"episodes={episodes}", *copy)
        folders = place.folders(f"copy{episodes}").values()
        assert {"until" in records.read_job(folder).provenance for folder in folders} == {is_stopped}

    (place.folder / "calls").unlink()
    fake(*GRID, "episodes=100", "workers=0")
    replayed = len(expected)  # one stored episode of each job, since the policy is a user's class
    assert (place.stored(), len(calls(place)) - replayed) == (900, 900 - sum(map(len, expected.values())))
    assert "stopped" not in reported()


def test_repeats_of_a_scene_never_run_and_a_follower_is_compared_too(fake, place):  # noqa: F811
    output = fake("rule.horizon=25,26", "episodes=900", *UNTIL, "until.margin=0", "workers=0")
    assert verdicts(output)["fixed_h26"][:2] == ("undecided at the cap", 300)
    output = fake("rule=shuffled", "rule.follows=fixed", "episodes=30", *UNTIL, "until.margin=50", "workers=0")
    assert verdicts(output)["shuffled_fixed_h25"][:2] == ("alike", 10)


@pytest.mark.parametrize(
    ("command", "hint"),
    [("rule=pace", "the only one"), ("rule=fixed rule.horizon=5,25", "choose from fixed_h25, fixed_h5")],
)
def test_a_sweep_with_nothing_to_decide_is_refused(command, hint, capsys):
    assert main([*command.split(), "until=decided"]) == 2
    assert hint in capsys.readouterr().err


def reported_verdicts(place, group="starter"):
    table = analysis.tables(analysis.load(place.folder / "runs"), reference="fixed_h25")[f"{group}/differences"]
    rows = table[table["against"] != "best fixed"].round(1).itertuples()
    return {row.against: (row.verdict, row.episodes // row.tasks, row.ci_low, row.ci_high) for row in rows}


def test_a_plain_sweep_that_goes_on_until_decided_gets_the_sweeps_verdict_in_the_report(fake, place):  # noqa: F811
    grid = "-m", "task=click_bell,place_shoe,press_stapler", "rule.horizon=5,25", "episodes=60", "workers=0"
    fake(*grid)
    for path in place.folder.glob("runs/*/episodes.jsonl"):  # as if it had been interrupted
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:23]))
    found = verdicts(fake(*grid, *UNTIL))
    assert found["fixed_h5"][:2] == ("higher", 23)
    assert reported_verdicts(place) == found


def test_each_conditions_verdict_is_the_same_in_the_sweep_and_the_report(fake, place):  # noqa: F811
    output = fake(
        "-m", "rule.horizon=5,25", "latency.steps=0,1", "latency.mode=wait", "episodes=15", *UNTIL, "workers=0"
    )
    last = output.rpartition("comparison")[2].replace("undecided at the cap", "undecided").splitlines()[1:3]
    for line, group in zip(last, ("starter", "starter-latency1-wait"), strict=True):
        assert verdicts(re.sub(r" \(.*?\)", "", line)) == reported_verdicts(place, group)
