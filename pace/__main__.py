"""Calibrate PACE from demonstrations, or replay a rule over saved chunks. See docs/deployment.md."""

from __future__ import annotations

import argparse
import json
import pkgutil
import signal
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from pace import Calibration, FixedHorizon, Pace, Rule, calibrate
from pace.calibration import check_calibration_path
from pace.demonstrations import Request, choose, read_choice
from pace.demonstrations.data_sets import suffix_of
from pace.extras import missing
from pace.profiles import Profiler, format_arms, parse_arms
from pace.replay import CAVEAT, Decision, replay, summarise
from pace.robots import ROBOTS, Robot

PLOT_TYPES = (".png", ".pdf", ".svg")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        print(arguments.command(arguments))
    except ModuleNotFoundError as error:
        print(f"error: {missing('readers', error.name)}", file=sys.stderr)
        return 2
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


def _profile(arguments: argparse.Namespace) -> dict[str, Any]:
    robot = ROBOTS[arguments.robot or "aloha"]
    return {
        "arms": arguments.arms or (robot.arms if robot is not ROBOTS["aloha"] else None),
        "fps": robot.fps if arguments.fps is None else arguments.fps,
        "smoothing": not arguments.no_smoothing,
        "min_distance": arguments.min_distance,
    }


def _calibrate(arguments: argparse.Namespace) -> str:
    out, plot, profile = arguments.out, arguments.plot, _profile(arguments)
    for option, path, types in ("--out", out, (".json",)), ("--plot", plot, PLOT_TYPES):
        if path and (path.suffix.lower() not in types or not path.parent.is_dir()):
            raise ValueError(f"{option} needs a {' or '.join(types)} file in a folder that exists, not {path}")
    if out:
        check_calibration_path(out)
    if plot:
        from pace.plots import check_plot_path, plot_scores  # Matplotlib is slow to import

        check_plot_path(plot)
    arms = None if profile["arms"] is None else parse_arms(profile["arms"])
    request = Request(arguments.key, arms, arguments.task, arguments.allow_jumps, arguments.all_folders)
    choice = choose(arguments.path, request)
    demonstrations = read_choice(choice, request)
    if arguments.robot == "franka" and not arguments.arms:
        demonstrations = map(_one_franka, demonstrations)
    found = replace(calibrate(demonstrations, percentile=arguments.percentile, **profile), task=choice.task)
    if out:
        found.save(out)
    if plot:
        plot_scores(found, plot)
    if arguments.json:
        return json.dumps({name: value for name, value in asdict(found).items() if name != "scores"})
    return (
        f"threshold {found.threshold:.6g} from {found.segments} segments of {found.demonstrations} demonstrations\n"
        f"({len(choice.files)} {'/'.join(sorted(set(map(suffix_of, choice.files))))} file(s), "
        f"arms {format_arms(found.arms)}, {found.fps:g} Hz, percentile {found.percentile:g})"
    )


def _one_franka(joints: Any) -> Any:
    if joints.shape[1] not in (7, 8):
        raise ValueError(f"a Franka has 7 or 8 columns, and these demonstrations {joints.shape[1]}; pass --arms")
    return joints


def _replays(arguments: argparse.Namespace) -> dict[str, Iterator[Decision]]:
    """Return each rule's replay, not yet begun."""
    profile, run = _profile(arguments), partial(replay, arguments.path)
    pace = partial(Pace, max_horizon=arguments.max_horizon, **profile)
    replays = {f"fixed {horizon}": run(partial(FixedHorizon, horizon)) for horizon in arguments.horizon}
    replays |= {f"pace {value:.6g}": run(partial(pace, value)) for value in arguments.threshold}
    if arguments.calibration:
        calibration, arms = (Calibration.load(arguments.calibration), Profiler.of(**profile, kinematics=None).arms)
        robot = Robot(arms, (), ROBOTS[arguments.robot or "aloha"].columns, profile["fps"])
        calibration.check(robot, space="joint", smoothing=profile["smoothing"], min_distance=profile["min_distance"])
        threshold = calibration.threshold
        replays[f"pace {threshold:.6g}"] = run(partial(pace, threshold), calibration.units_check(robot))
    if arguments.rule:
        replays[arguments.rule] = run(partial(_build_rule, arguments.rule, arguments.options))
    if not replays:
        raise ValueError("name a rule with --threshold, --calibration, --horizon or --rule")
    return replays


def _build_rule(target: str, options: str) -> Rule:
    try:
        rule = pkgutil.resolve_name(target)(**json.loads(options))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"cannot build {target} with --options {options}: {error}") from None
    if not callable(getattr(rule, "horizon", None)):
        raise ValueError(f"{target} is not a rule: it has no method horizon(chunk)")
    return rule


def _replay(arguments: argparse.Namespace) -> str:
    found = {name: list(decisions) for name, decisions in _replays(arguments).items()}
    if arguments.json:
        rules = {name: summarise(made) | {"decisions": list(map(asdict, made))} for name, made in found.items()}
        return json.dumps({"note": CAVEAT, "rules": rules})
    lines = []
    for name, decisions in found.items():
        summary = summarise(decisions)
        arms = ", ".join(f"{arm} {count}" for arm, count in summary["decided_by"].items())
        same = "" if summary["same_as_recorded"] is None else f"; {summary['same_as_recorded']} as recorded"
        lines.append(
            f"{name}: mean horizon {summary['mean_horizon']:.1f} over {len(decisions)} chunks; decided by {arms}{same}"
        )
        by_file: dict[str, list[str]] = {}
        for made in decisions:
            by_file.setdefault(made.file, []).append(
                f"{made.horizon}" + ("" if made.arm is None else f"(arm {made.arm})")
            )
        lines += [f"  {Path(file).stem}: {' '.join(cuts)}" for file, cuts in list(by_file.items())[: arguments.show]]
    return "\n".join([*lines, CAVEAT])


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("path", type=Path, metavar="PATH", help="a file or a folder")
    add("--robot", type=str.lower, choices=ROBOTS, help="take its arms and rate (default: aloha)")
    add("--arms", help="each arm's joint columns, from 0 and without grippers, as in 0:6,7:13")
    add("--fps", type=float, help="the nominal action rate (default: the robot's)")
    add("--no-smoothing", action="store_true", help="use raw speeds")
    add("--min-distance", type=int, default=10, help="between valleys, in actions (default: 10)")
    add("--json", action="store_true", help="print JSON")
    parser = argparse.ArgumentParser(prog="python -m pace", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="{calibrate,replay}")

    command = commands.add_parser("calibrate", parents=[shared], help="find a threshold from demonstrations")
    command.set_defaults(command=_calibrate)
    add = command.add_argument
    add("--key", help="the data set, column or array that holds the joints (default: the joint states)")
    add("--task", help="in data of several tasks, the name or index of one; `all` pools them")
    add("--all-folders", action="store_true", help="pool several folders that are parts of one task's data set")
    add("--allow-jumps", action="store_true", help="accept a jump that looks like two episodes joined")
    add("--percentile", type=float, default=5.0, help="of the scores (default: 5)")
    add("--out", type=Path, metavar="FILE.json", help="write a calibration for the sweep and the wrapper")
    add("--plot", type=Path, metavar="FILE.png", help="draw the distribution of scores")

    command = commands.add_parser(
        "replay", parents=[shared], help="see the horizons that rules would choose", epilog=CAVEAT
    )
    command.set_defaults(command=_replay)
    add = command.add_argument
    add("--threshold", type=float, nargs="+", default=[], help="PACE, at each of these")
    add("--calibration", type=Path, metavar="FILE.json", help="PACE, at this calibration's threshold")
    add("--max-horizon", type=int, help="the most actions that PACE executes (default: the whole chunk)")
    add("--horizon", type=int, nargs="+", default=[], help="fixed horizons")
    add("--rule", metavar="MODULE.CLASS", help="any other rule, such as pace.rivals.GripperEvents")
    add("--options", default="{}", metavar="JSON", help="keywords for --rule")
    add("--show", type=int, default=10, metavar="N", help="episodes whose horizons to list (default: 10)")
    return parser


if __name__ == "__main__":
    if hasattr(signal, "SIGPIPE"):  # end quietly under `| head`. Windows has no such signal
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.exit(main())
