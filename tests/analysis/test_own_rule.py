"""The report as the author of a new rule uses it."""

import pytest

from analysis import InputError, load, tables
from analysis.contents import build_sections
from analysis.report import main
from tests.analysis.synthetic import TRIALS, custom, table_of, write_chunks, write_job


@pytest.fixture
def runs(tmp_path):
    root = tmp_path / "runs"
    for horizon in 5, 25:
        write_job(root, "click_bell", f"fixed_h{horizon}", [1] * horizon + [0] * (30 - horizon))
    write_chunks(write_job(root, "click_bell", "pace", [1] * 24 + [0] * 6), 0)
    write_job(root, "click_bell", "Mine", [0] * 30, rule=custom("first"), minute=1)
    mine = write_job(root, "click_bell", "Mine", [1] * 27 + [0] * 3, rule=custom("second"), minute=2)
    write_chunks(mine, 0)
    follows = {"job": mine.name, "rule": "Mine", "episodes": 30}
    rule = {"name": "matched", "horizon": 20, "follows": custom("second")}
    write_job(root, "click_bell", "matched_Mine", [1] * 20 + [0] * 10, rule=rule, follows=follows)
    return root


def test_the_sweep_histogram_timeline_and_control_show_the_reference(runs, tmp_path):
    assert main([str(runs), "--reference", "Mine", "--out", str(tmp_path / "report")]) == 0
    page = (tmp_path / "report" / "index.html").read_text()
    assert "Horizons that Mine selected" in page
    assert "One rollout: click_bell, Mine, episode 0" in page
    section = build_sections(load(runs), [], reference="Mine")[1]
    legend = table_of(section, "sweeps").drawings[0].draw().legends[0]
    assert [text.get_text().strip() for text in legend.texts] == ["fixed horizon", "Mine, at its mean"]
    assert list(table_of(section, "matched").data["rule"]) == ["matched_Mine", "Mine"]
    speeds = section.drawings[-1].draw().axes[0]
    assert [line.get_xdata()[0] for line in speeds.lines if line.get_linestyle() == ":"] == [10, 40, 50, 80, 90]


def test_the_findings_give_the_best_rule_the_gap_and_what_is_beyond_chance(runs):
    (finding,) = build_sections(load(runs), [], reference="Mine", rules=["Mine", "fixed_h5"])[0].findings
    assert finding.startswith("On click_bell, Mine has the highest success, 90.0% [74.4, 96.5].")
    assert "Mine is ahead of fixed_h5: +73.3 points" in finding
    (finding,) = build_sections(load(runs), [])[0].findings
    assert "Mine is not significantly different from fixed_h25: +6.7 points" in finding
    (finding,) = build_sections(load(runs), [], reference="Mine (older)")[0].findings
    assert "Mine (older) is behind fixed_h25: -83.3 points" in finding


def test_a_rule_that_saved_no_chunks_is_told_how_to_get_its_timeline(tmp_path, capsys):
    write_job(tmp_path, "click_bell", "Mine", [1], rule=custom())
    assert main([str(tmp_path), "--out", str(tmp_path / "report")]) == 0
    assert "No timeline: Mine saved no chunks. Sweep it with save_chunks=1." in capsys.readouterr().out


@pytest.mark.parametrize("reference", ["Mine", "Ours"])
def test_rules_selects_orders_and_renames(runs, reference):
    found = tables(load(runs), reference, rules=["Mine=Ours", "fixed_h25=H = 25", "Mine (older)", "PACE"])
    assert list(found["starter/main"]["rule"].unique()) == ["Ours", "H = 25", "Mine (older)", "pace"]
    assert set(found["starter/differences"]["rule"]) == {"Ours"}
    assert len(found["success"]) == 6


def test_a_label_with_an_equals_sign_can_be_renamed(tmp_path):
    for tol in 1, 2:
        write_job(tmp_path, "click_bell", "Mine", [1], rule=custom(tol=tol))
    found = tables(load(tmp_path), rules=["Mine (tol=2)=loose", "Mine (tol=1)"])
    assert list(found["starter/main"]["rule"].unique()) == ["loose", "Mine (tol=1)"]


def test_rules_applies_to_trials_too_and_what_it_leaves_out_is_listed(runs, tmp_path, capsys):
    (tmp_path / "trials.csv").write_text(TRIALS)
    options = ["--trials", str(tmp_path / "trials.csv"), "--out", str(tmp_path / "report"), "--no-figures"]
    assert main([str(runs), *options, "--rules", "pace=PACE", "baseline=Always 50", "Mine"]) == 0
    assert "Left out by --rules: fixed_h5, fixed_h25, Mine (older) and matched_Mine." in capsys.readouterr().out
    assert "Always 50" in (text := (tmp_path / "report" / "real_robot_differences.md").read_text())
    assert "PACE minus" in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rules": ["Yours=x"]}, "no rule is labelled 'Yours'; choose from 'fixed_h5'"),
        ({"rules": ["Mine=x", "pace=x"]}, "names 'x' twice"),
        ({"rules": ["Mine"], "reference": "pace"}, "not among --rules"),
    ],
)
def test_a_wrong_choice_of_rules_gets_its_cause(runs, options, cause):
    with pytest.raises(InputError, match=cause):
        tables(load(runs), **options)
