"""Which of an episode's columns are joints, going by the arms that were given and by the columns' names."""

from __future__ import annotations

import re
from itertools import chain, groupby

import numpy as np

from pace.demonstrations.request import Request
from pace.demonstrations.table import Episode, is_label, plain
from pace.profiles import Arms, format_arms
from pace_actions import JOINTS

NOTE = re.compile(r"(note|comment|remark)s?")
GRIPPER = re.compile(r"(grip|finger|jaw|claw)(?!.*(roll|pitch|yaw|rot))")
NOT_AN_ANGLE = re.compile(r"\b([qr]?[xyzw]|q?vel|velocity|effort|torque|force|current|quat|pose|eef|tcp|delta)\b")
JOINT = re.compile(r"joint|motor|waist|shoulder|elbow|arm|wrist|\b(q?pos|[jq] ?\d+)\b")
SIDE = re.compile(r"left|right")
JOINTS_PER_ARM = range(4, 8)


def is_bookkeeping(name: str) -> bool:
    return is_label(name) or bool(NOTE.fullmatch(plain(name)))


def joints_of(episode: Episode, request: Request, is_robotwins: bool) -> np.ndarray:
    """Return ALOHA's 14 columns or, given arms, all columns with the others set to zero."""
    arms, option = request.arms, request.spell("arms")
    names, width = tuple(map(plain, episode.names)), episode.values.shape[1]
    measured = [column for column in range(width) if not (names and is_bookkeeping(names[column]))]
    if arms is None:
        named = [names[column] for column in measured if names]
        if len(measured) == JOINTS.width and (not names or _is_aloha(named, is_robotwins)):
            return episode.values[:, measured]
        problem = f"it has {width} columns, which are not plainly ALOHA's {JOINTS.width} in their order"
    elif max(joints := list(chain(*arms))) >= width:
        problem = f"it has {width} columns, and {option} names column {max(joints)}"
    elif wrong := [column for column in joints if column not in measured or (names and GRIPPER.search(names[column]))]:
        problem = f"{option} includes column {wrong[0]}, which is no joint"
    else:
        return np.where(np.isin(np.arange(width), joints), episode.values, 0.0)  # gaps in the others do no harm
    raise ValueError(f"{problem}{legend(episode.names)}; {_advice(names, width, request)}")


def legend(names: tuple[str, ...]) -> str:
    return f" ({', '.join(f'{column} {name}' for column, name in enumerate(names[:60]))})" if names else ""


def _advice(names: tuple[str, ...], width: int, request: Request) -> str:
    """Suggest columns only where the names settle them: an example would be followed, right or wrong."""
    arms, sizes = _named_arms(names), request.arm_sizes
    are_settled = bool(arms) and all(JOINT.search(names[column]) for column in chain(*arms))
    if sizes and (width < sum(sizes) or (are_settled and tuple(map(len, arms)) != sizes)):
        return f"these are another robot's, since this one has arms of {' and '.join(map(str, sizes))} joints"
    if are_settled:
        return f"by these names, the joints are {request.spell('arms', format_arms(arms))}"
    form = ",".join(["START:STOP"] * (len(sizes) if sizes else 1))
    return (
        f"give each arm's joint columns, without grippers, as {request.spell('arms', form)} "
        "(from 0, STOP left out, and a comma between arms)"
    )


def _named_arms(names: tuple[str, ...]) -> Arms:
    """Return each side's run of joints, provided that every arm's gripper is named and so cannot be among them."""
    grippers = [name for name in names if GRIPPER.search(name)]

    def side(column: int) -> list[str] | None:
        name = names[column]
        return None if name in grippers or is_bookkeeping(name) or NOT_AN_ANGLE.search(name) else SIDE.findall(name)

    arms = tuple(tuple(run) for found, run in groupby(range(len(names)), side) if found is not None)
    return arms if len(arms) == len(grippers) and all(len(arm) in JOINTS_PER_ARM for arm in arms) else ()


def _is_aloha(names: list[str], is_robotwins: bool) -> bool:
    """Say whether 14 names show ALOHA's layout, or merely count the columns.

    Seven numbered columns for each side may be seven joints, but in RoboTwin's data the last is always the gripper.
    """
    left, right = names[: len(names) // 2], names[len(names) // 2 :]
    are_sides = "left" in left[0] and "right" in right[0] and not NOT_AN_ANGLE.search(left[0])
    if is_robotwins and are_sides and _merely_count(left) and _merely_count(right):
        return True
    return _merely_count(names) or _named_arms(tuple(names)) == JOINTS.arms


def _merely_count(names: list[str]) -> bool:
    numbered = [found for name in names if (found := re.fullmatch(r"(.*?)(\d+)", name))]
    if len(numbered) < len(names) or len({found[1] for found in numbered}) > 1:
        return False
    return bool((np.diff([int(found[2]) for found in numbered]) > 0).all())
