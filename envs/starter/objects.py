"""The stand-in objects, under the names that RoboTwin's tasks ask for.

Sizes, in millimetres, are rounded from RoboTwin's annotations (MIT) and turned so that the length lies along z.
Each object collides as one box or cylinder of that size.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from envs.starter import looks

Size = tuple[int, int, int]  # width (x), height (y), length (z)


@dataclass(frozen=True)
class Grasp:
    """A point to reach for, as shares of the object's height and length."""

    height: float = 0.55
    along: float = 0.0
    turn: float = 90.0
    """Degrees about the vertical. At ±90, fingers that come from above close across the width."""
    from_side: bool = False


ACROSS = (Grasp(turn=90), Grasp(turn=-90))


@dataclass(frozen=True)
class Model:
    look: looks.Look
    sizes: dict[int, Size]
    """By RoboTwin's model number."""
    grasps: tuple[Grasp, ...] = ACROSS
    anchor: float = 0.0
    """The height of the point that the expert places, as a share of the object's."""
    collision: Literal["box", "rod_y"] = "box"
    turned: tuple[int, ...] = ()
    """Model numbers that their task expects to lie along x."""


def _numbered(*sizes: Size) -> dict[int, Size]:
    return dict(enumerate(sizes))


# fmt: off
MODELS = {
    "001_bottle": Model(
        looks.BOTTLE, {13: (68, 248, 68), 16: (74, 255, 74)}, anchor=0.49, collision="rod_y",
        grasps=tuple(Grasp(0.49, turn=turn, from_side=True) for turn in range(0, 360, 45)),
    ),
    "041_shoe": Model(looks.SHOE, anchor=0.17, sizes=_numbered(
        (80, 110, 219), (84, 109, 218), (78, 87, 214), (81, 123, 222), (76, 99, 213),
        (74, 102, 216), (84, 85, 217), (78, 90, 217), (73, 88, 213), (84, 95, 214),
    )),
    "046_alarm-clock": Model(
        looks.ALARM_CLOCK, {1: (194, 123, 84), 3: (185, 194, 74)}, (Grasp(0.9, turn=0), Grasp(0.9, turn=180))
    ),
    "047_mouse": Model(looks.MOUSE, _numbered((44, 27, 88), (44, 31, 78), (77, 50, 133))),
    "048_stapler": Model(looks.STAPLER, grasps=(*ACROSS, Grasp(0.96, along=0.35, turn=-90)), sizes=_numbered(
        (23, 48, 96), (30, 42, 96), (24, 42, 96), (17, 46, 96), (33, 50, 96), (20, 36, 96), (37, 37, 97),
    )),
    "050_bell": Model(looks.BELL, _numbered((130, 68, 130), (104, 53, 104)), (Grasp(0.62, turn=0),), collision="rod_y"),
    "057_toycar": Model(looks.TOY_CAR, _numbered(
        (60, 53, 97), (45, 27, 96), (48, 46, 96), (48, 26, 97), (54, 50, 96), (51, 42, 96),
    )),
    "073_rubikscube": Model(looks.RUBIKS_CUBE, _numbered((65, 68, 77), (58, 58, 58), (58, 58, 58))),
    "075_bread": Model(looks.BREAD, _numbered(
        (100, 35, 101), (57, 54, 58), (51, 37, 58), (45, 45, 96), (52, 42, 96), (61, 62, 67), (64, 26, 68),
    )),
    "077_phone": Model(looks.PHONE, grasps=(Grasp(0.9, turn=90), Grasp(0.9, turn=-90)), sizes=_numbered(
        (75, 16, 151), (64, 14, 151), (75, 16, 151), (77, 19, 151), (78, 18, 151),
    )),
    "081_playingcards": Model(looks.PLAYING_CARDS, _numbered((60, 22, 97), (67, 20, 97), (64, 20, 97))),
    "086_woodenblock": Model(looks.WOODEN_BLOCK, grasps=(), sizes=_numbered(  # RoboTwin gives it no grasp either
        (103, 102, 103), (71, 102, 71), (52, 132, 132), (38, 52, 151), (122, 153, 122),
    )),
    "102_roller": Model(
        looks.ROLLER, {0: (35, 35, 232), 2: (31, 32, 251)}, turned=(2,),
        grasps=(Grasp(0.5, along=-0.36, turn=90), Grasp(0.5, along=0.36, turn=-90)),
    ),
    "107_soap": Model(looks.SOAP, _numbered((31, 21, 97), (48, 22, 96), (66, 39, 97), (56, 37, 96))),
    "112_tea-box": Model(looks.TEA_BOX, _numbered(
        (72, 72, 96), (73, 68, 77), (43, 97, 52), (75, 70, 78), (74, 68, 78), (78, 76, 78),
    )),
    "113_coffee-box": Model(looks.COFFEE_BOX, _numbered(
        (66, 96, 74), (73, 70, 78), (71, 67, 78), (56, 77, 59), (58, 69, 78), (22, 57, 77), (48, 77, 54),
    )),
}
# fmt: on
