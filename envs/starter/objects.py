"""The stand-in objects, under the names that RoboTwin's tasks ask for.

Sizes, grasps and anchors are rounded from RoboTwin's annotations (MIT). Bottles and cans are at most 74 mm wide, so
that the gripper fits around them, and bowls are as wide as the wall that RoboTwin grasps.
"""

from __future__ import annotations

from collections.abc import Iterable

from envs.starter import looks
from envs.starter.jointed import JOINTED
from envs.starter.model import ACROSS, CYLINDER, Anchor, Grasp, Model, Part, Size


def _numbered(*sizes: Size) -> dict[int, Size]:
    return dict(enumerate(sizes))


def _round(sizes: dict[int, tuple[int, int]]) -> dict[int, Size]:
    return {number: (diameter, height, diameter) for number, (diameter, height) in sizes.items()}


def _around(height: float, step: int = 45, from_side: bool = True) -> tuple[Grasp, ...]:
    return tuple(Grasp(height, turn=turn, roll=90 * from_side) for turn in range(0, 360, step))


def _on_microphone(along: float, tilts: Iterable[int]) -> tuple[Grasp, ...]:
    return tuple(Grasp(0.5, along, tilt=tilt) for tilt in tilts)


RIM = tuple(Grasp(0.96, along=side, turn=turn) for side in (0.47, -0.47) for turn in (0, 180))
MUG_RIM = (*RIM[:2], *(Grasp(0.96, across=side, turn=turn) for side in (0.47, -0.47) for turn in (-90, 90)))
OTHER_SIDES = range(135, 450, 45)
TOP = (Anchor(1, tilt=-90),)
BOTTLE_HEIGHTS = (255, 255, 240, 255, 241, 255, 255, 255, 187, 206, 255, 260, 255, 248, 232, 256, 255, 250, 193, 216)

# fmt: off
MODELS = {
    "001_bottle": Model(
        looks.BOTTLE, _round({number: (74, height) for number, height in enumerate(BOTTLE_HEIGHTS)} | {13: (68, 248)}),
        _around(0.49), (Anchor(0.49),), CYLINDER,
    ),
    "002_bowl": Model(
        looks.BOWL, _round({1: (114, 49), 2: (129, 51), 3: (140, 52), 5: (136, 69)}), RIM, collision=looks.BOWL
    ),
    "003_plate": Model(looks.PLATE, _round({0: (230, 28)}), (), (Anchor(0.2),), looks.PLATE),
    "005_french-fries": Model(
        looks.FRIES, _numbered((71, 96, 33), (56, 93, 31)), (Grasp(0.4, along=0.9, roll=90),),
        (Anchor(0.3, tilt=180),), (Part("box", (0, 0.5, 0.5), (1, 1, 1)),),
    ),
    "006_hamburg": Model(looks.HAMBURGER, grasps=_around(0.9, 90, from_side=False), sizes=_numbered(
        (72, 25, 67), (69, 34, 69), (67, 39, 71), (52, 32, 74), (67, 31, 66), (48, 26, 74),
    )),
    "007_shoe-box": Model(
        looks.SHOE_BOX, _numbered((210, 60, 261)), (), (Anchor(1, across=0.21), Anchor(1, across=-0.21)), looks.SHOE_BOX
    ),
    "008_tray": Model(
        looks.TRAY, _numbered((307, 31, 187), (307, 38, 193), (307, 38, 223), (307, 41, 235)), (),
        (Anchor(0.2, across=-0.24), Anchor(0.2, across=0.24)), looks.TRAY,
    ),
    "011_dustbin": Model(looks.DUSTBIN, _numbered((649, 739, 440)), (), collision=looks.DUSTBIN),
    "018_microphone": Model(
        looks.MICROPHONE, {0: (26, 26, 163), 4: (30, 30, 155), 5: (32, 32, 158)}, anchors=(Anchor(0.5, 0.48, tilt=0),),
        grasps=(
            *_on_microphone(-0.04, [90]), *_on_microphone(0.3, [90]),
            *_on_microphone(-0.04, OTHER_SIDES), *_on_microphone(0.3, OTHER_SIDES),
        ),
    ),
    "019_coaster": Model(looks.COASTER, _round({0: (149, 8)}), (), (Anchor(1),), CYLINDER),
    "020_hammer": Model(
        looks.HAMMER, _numbered((32, 178, 110)), (Grasp(0, turn=-90, roll=90),), (Anchor(0.355, 0.46, tilt=0),),
        looks.HAMMER,
    ),
    "021_cup": Model(looks.CUP, grasps=RIM, collision=looks.CUP, sizes=_round(
        {0: (87, 90), 1: (107, 92), 2: (107, 112), 3: (83, 81), 4: (128, 107), 5: (88, 81), 6: (84, 59), 7: (136, 130)}
    )),
    "024_scanner": Model(
        looks.SCANNER, grasps=(Grasp(0.7, -0.08, turn=-90),), anchors=(Anchor(0.05, 0.39, tilt=59, roll=-90),),
        sizes=_numbered((46, 70, 160), (38, 68, 157), (40, 62, 157), (37, 76, 161), (38, 68, 166)),
    ),
    "039_mug": Model(
        looks.MUG, grasps=MUG_RIM, anchors=(Anchor(0.6, -0.71, turn=90, tilt=0), Anchor()), collision=looks.MUG,
        sizes=_round(dict(enumerate(
            ((110, 113), (90, 92), (102, 102), (76, 77), (84, 92), (122, 124), (80, 109), (80, 81), (92, 93), (84, 106))
        ))),
    ),
    "040_rack": Model(
        looks.RACK, _numbered((260, 260, 260)), (), (Anchor(0.75, across=0.25, turn=-90, tilt=51.5, roll=90),),
        looks.RACK,
    ),
    "041_shoe": Model(looks.SHOE, anchors=(Anchor(0.17),), sizes=_numbered(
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
    "050_bell": Model(looks.BELL, _round({0: (130, 68), 1: (104, 53)}), (Grasp(0.62, turn=0),), collision=CYLINDER),
    "057_toycar": Model(looks.TOY_CAR, _numbered(
        (60, 53, 97), (45, 27, 96), (48, 46, 96), (48, 26, 97), (54, 50, 96), (51, 42, 96),
    )),
    "062_plasticbox": Model(
        looks.PLASTIC_BOX, {3: (191, 75, 155), 5: (194, 76, 139)}, (),
        (Anchor(0.05, across=0.21, tilt=-90), Anchor(0.05, across=-0.21, tilt=-90)), looks.PLASTIC_BOX,
    ),
    "063_tabletrashbin": Model(
        looks.DESK_BIN,
        _round({0: (155, 132), 3: (154, 144), 7: (122, 116), 8: (83, 116), 9: (128, 117), 10: (85, 136)}),
        tuple(Grasp(0.97, across=side, turn=turn) for side in (-0.47, 0.47) for turn in (-90, 90)),
        collision=looks.DESK_BIN,
    ),
    "070_paymentsign": Model(
        looks.PAYMENT_SIGN, _numbered((78, 97, 34), (192, 132, 94), (119, 152, 95), (86, 154, 79)),
        _around(0.94, 180, from_side=False), collision=looks.BLANK_SIGN,
    ),
    "071_can": Model(
        looks.CAN, _round({0: (71, 96), 1: (65, 97), 2: (73, 96), 3: (74, 97), 5: (73, 96), 6: (64, 97)}),
        (*_around(0.54), *_around(0.74, from_side=False)), collision=CYLINDER,
    ),
    "072_electronicscale": Model(
        looks.SCALE, {0: (117, 41, 156), 1: (110, 54, 154), 5: (155, 24, 131), 6: (98, 64, 155)}, (), TOP
    ),
    "073_rubikscube": Model(looks.RUBIKS_CUBE, _numbered((65, 68, 77), (58, 58, 58), (58, 58, 58))),
    "074_displaystand": Model(looks.DISPLAY_STAND, grasps=(), anchors=TOP, sizes=_numbered(
        (194, 74, 106), (193, 73, 124), (192, 71, 131), (193, 45, 62), (193, 43, 138),
    )),
    "075_bread": Model(looks.BREAD, _numbered(
        (100, 35, 101), (57, 54, 58), (51, 37, 58), (45, 45, 96), (52, 42, 96), (61, 62, 67), (64, 26, 68),
    )),
    "076_breadbasket": Model(
        looks.BREAD_BASKET, grasps=(), anchors=(Anchor(0.2, tilt=-90),), collision=looks.BREAD_BASKET,
        sizes=_numbered((193, 64, 136), (191, 52, 139), (210, 86, 172), (192, 48, 140), (267, 77, 267)),
    ),
    "077_phone": Model(
        looks.PHONE, _numbered((75, 16, 151), (64, 14, 151), (75, 16, 151), (77, 19, 151), (78, 18, 151)),
        tuple(Grasp(0.5 + 0.4 * up, turn=turn, tilt=90 - 90 * up) for up in (1, -1) for turn in (90, -90)),
        (Anchor(-0.2, 0.5, turn=180, tilt=0, roll=90),), turns={1: -90, 2: 90, 3: 90, 4: 90}, upside_down=(4,),
    ),
    "078_phonestand": Model(
        looks.PHONE_STAND, {1: (194, 194, 194), 2: (170, 170, 170)}, (),
        (Anchor(0.59, across=0.18, turn=-90, tilt=-63, roll=90),), looks.PHONE_STAND, turns={1: -90, 2: -90},
    ),
    "079_remotecontrol": Model(looks.REMOTE_CONTROL, turns={0: -90, 1: -90}, sizes=_numbered(
        (48, 21, 194), (57, 22, 193), (65, 40, 194), (70, 24, 193), (69, 26, 193), (62, 31, 194), (64, 39, 193),
    )),
    "080_pillbottle": Model(
        looks.PILL_BOTTLE, _round(dict.fromkeys(range(1, 6), (74, 155))),
        (*_around(0.46), *_around(0.8, from_side=False)), collision=CYLINDER,
    ),
    "081_playingcards": Model(looks.PLAYING_CARDS, _numbered((60, 22, 97), (67, 20, 97), (64, 20, 97))),
    "086_woodenblock": Model(looks.WOODEN_BLOCK, grasps=(), sizes=_numbered(  # RoboTwin gives it no grasp either
        (103, 102, 103), (71, 102, 71), (52, 132, 132), (38, 52, 151), (122, 153, 122),
    )),
    "099_fan": Model(
        looks.FAN, {4: (112, 155, 84), 5: (136, 164, 112)}, (Grasp(0.95, 0.1, turn=0), Grasp(0.95, 0.1, turn=180)),
        collision=looks.BLANK_FAN,
    ),
    "100_seal": Model(
        looks.SEAL, {0: (55, 96, 55), 2: (36, 78, 32), 3: (49, 77, 49), 4: (38, 77, 26), 6: (56, 77, 56)},
        (*_around(0.7, 90), *_around(0.7, 90, from_side=False)),
    ),
    "102_roller": Model(
        looks.ROLLER, {0: (35, 35, 232), 2: (31, 32, 251)}, turns={2: -90},
        grasps=(Grasp(0.5, along=-0.36, turn=90), Grasp(0.5, along=0.36, turn=-90)),
    ),
    "105_sauce-can": Model(
        looks.CAN, _round(dict.fromkeys((0, 2, 4, 5, 6), (74, 116))), (*_around(0.55), *_around(0.77, from_side=False)),
        collision=CYLINDER,
    ),
    "106_skillet": Model(
        looks.SKILLET, _round({0: (160, 38), 1: (176, 40), 2: (170, 44), 3: (164, 42)}), (Grasp(0.7, -0.5, turn=-90),),
        (Anchor(0.2, 0.39, tilt=-90),), looks.SKILLET,
    ),
    "107_soap": Model(looks.SOAP, _numbered((31, 21, 97), (48, 22, 96), (66, 39, 97), (56, 37, 96))),
    "110_basket": Model(
        looks.BASKET, _numbered((230, 145, 144), (233, 147, 151)), (Grasp(0.96, turn=90), Grasp(0.96, turn=-90)),
        (Anchor(0.72, across=0.28, tilt=0), Anchor(0.72, across=-0.28, tilt=0)), looks.BASKET,
    ),
    "112_tea-box": Model(looks.TEA_BOX, anchors=(Anchor(), Anchor(turn=90, tilt=-90)), sizes=_numbered(
        (72, 72, 96), (73, 68, 77), (43, 97, 52), (75, 70, 78), (74, 68, 78), (78, 76, 78),
    )),
    "113_coffee-box": Model(looks.COFFEE_BOX, _numbered(
        (66, 96, 74), (73, 70, 78), (71, 67, 78), (56, 77, 59), (58, 69, 78), (22, 57, 77), (48, 77, 54),
    )),
    "114_bottle": Model(
        looks.BOTTLE, _round({1: (69, 216), 2: (74, 227), 3: (69, 248)}), _around(0.42), collision=CYLINDER
    ),
    **JOINTED,
}
# fmt: on
