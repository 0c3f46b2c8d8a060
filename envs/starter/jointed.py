"""The stand-ins that have a joint. Sizes, hinges and grasps are rounded from RoboTwin's URDFs and annotations (MIT)."""

from __future__ import annotations

from envs.starter.model import BLACK, BROWN, STEEL, WHITE, WOOD, Anchor, Grasp, Joint, Model, Part, Point

POT = (
    Part("rod_y", (0, 0.45, 0), (1, 0.9, 1)),
    *(Part("box", (x, 0.72, 0), (0.26, 0.1, 0.4), BLACK) for x in (-0.58, 0.58)),
)
POT_LID = (Part("rod_y", (0, 0.93, 0), (1, 0.06, 1), STEEL), Part("rod_y", (0, 1.02, 0), (0.15, 0.14, 0.15), BLACK))
KEYBOARD = (Part("box", (0, 0.25, 0), (1, 0.5, 1), STEEL), Part("box", (0, 0.5, -0.12), (0.88, 0.04, 0.55), BLACK))
SCREEN = (Part("box", (0, 0.77, 0), (1, 0.46, 1)), Part("box", (0, 0.54, 0), (0.92, 0.02, 0.9), BLACK))
OVEN = (
    Part("box", (0, 0.5, -0.04), (1, 1, 0.92), WHITE),
    Part("box", (-0.1, 0.5, 0.42), (0.7, 0.8, 0.01), BLACK),
    *(Part("rod_z", (0.41, y, 0.44), (0.1, 0.16, 0.08), STEEL) for y in (0.35, 0.65)),
)
DOOR = (
    Part("box", (-0.09, 0.5, 0.47), (0.82, 1, 0.06)),
    Part("box", (0.25, 0.56, 0.63), (0.06, 0.7, 0.26), STEEL),
)
CABINET = (
    Part("box", (0, 0.5, -0.02), (1, 1, 0.96), WOOD),
    *(Part("box", (0, y, 0.48), (0.94, 0.28, 0.04), BROWN) for y in (0.53, 0.83)),
    *(Part("box", (0, y, 0.55), (0.3, 0.03, 0.1), STEEL) for y in (0.62, 0.92)),
)
DRAWER = (
    Part("box", (0, 0.025, 0.02), (0.9, 0.025, 0.9), WHITE),
    *(Part("box", (x, 0.11, 0.02), (0.02, 0.19, 0.9), WHITE) for x in (-0.44, 0.44)),
    Part("box", (0, 0.11, -0.42), (0.9, 0.19, 0.03), WHITE),
    Part("box", (0, 0.19, 0.48), (0.94, 0.35, 0.04), BROWN),
    Part("box", (0, 0.3, 0.62), (0.3, 0.03, 0.24), STEEL),
)
WALL_PLATE = (Part("box", (0, 0.5, -0.3), (1, 1, 0.4), WHITE),)
ROCKER = (Part("box", (0, 0.5, 0.15), (0.55, 0.7, 0.7)),)

# fmt: off
JOINTED = {
    "015_laptop": Model(
        KEYBOARD, {number: (width, 16, depth) for number, (width, depth) in enumerate((
            (204, 121), (190, 143), (200, 136), (186, 134), (196, 135), (184, 141), (200, 122), (180, 121), (188, 123),
            (192, 124), (170, 108),
        ))},
        (Grasp(0.77, 0.56, turn=0, tilt=90), Grasp(2.8, 0.56, turn=0, tilt=90)), (), KEYBOARD[:1],
        joint=Joint("revolute", Point(0.6, -0.5), (-1, 0, 0), 2.7, SCREEN, SCREEN[:1]),
    ),
    "036_cabinet": Model(
        CABINET, {46653: (260, 434, 190)}, (Grasp(0.3, 0.72, turn=180, tilt=-90), Grasp(0.3, 0.72, turn=0, tilt=90)),
        (Anchor(0.04, 0.15, turn=180, tilt=-90),), CABINET[:1],
        joint=Joint("prismatic", Point(), (0, 0, 1), 0.178, DRAWER, DRAWER),
    ),
    "044_microwave": Model(
        OVEN, {0: (228, 148, 140), 1: (204, 128, 160)}, anchors=(), collision=OVEN[:1],
        grasps=(
            Grasp(0.7, 0.72, 0.25, roll=40), Grasp(0.95, 0.47, 0.15, turn=180), Grasp(0.95, 0.64, 0.15, turn=180),
            Grasp(0.5, 0.72, 0.25, roll=90), Grasp(0.7, 0.9, 0.25, roll=40),
        ),
        joint=Joint("revolute", Point(0.5, 0.47, -0.48), (0, -1, 0), 1.57, DOOR, DOOR),
    ),
    "056_switch": Model(
        WALL_PLATE, grasps=(Grasp(0.3, 1.2, roll=90),), anchors=(), collision=WALL_PLATE, is_mounted=True,
        sizes=dict(enumerate((
            (70, 96, 40), (80, 80, 30), (76, 120, 30), (80, 128, 30), (70, 90, 40), (90, 110, 30), (70, 70, 30),
            (80, 120, 34),
        ))),
        joint=Joint("revolute", Point(0.5, 0.2), (1, 0, 0), 0.3, ROCKER, ROCKER, carries_points=False),
    ),
    "060_kitchenpot": Model(
        POT, {number: (156, height, 156) for number, height in enumerate((100, 110, 110, 132, 112, 138, 150))},
        (Grasp(0.72, across=-0.76, tilt=-90), Grasp(0.72, across=0.76, tilt=90)), (), POT,
        joint=Joint("prismatic", Point(), (0, 1, 0), 0.02, POT_LID, POT_LID[:1], carries_points=False),
    ),
}
# fmt: on
