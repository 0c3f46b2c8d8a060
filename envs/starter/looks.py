"""What each stand-in looks like. Those that are hollow also collide as they look."""

from __future__ import annotations

from envs.starter.model import (
    BLACK,
    BLUE,
    BROWN,
    CRUST,
    GOLD,
    GREEN,
    PINK,
    RED,
    STEEL,
    WHITE,
    WOOD,
    YELLOW,
    Colour,
    Part,
    Ring,
    Shape,
)


def _carton(body: Colour, label: Colour) -> Shape:
    return (
        Part("box", (0, 0.49, 0), (0.98, 0.98, 0.98), body),
        Part("box", (0, 0.45, 0), (1, 0.35, 1), label),
        Part("rod_y", (0, 0.98, 0), (0.5, 0.04, 0.5), label),
    )


SHOE = (
    Part("box", (0, 0.08, -0.1), (0.95, 0.16, 0.8), WHITE),
    Part("rod_y", (0, 0.08, 0.3), (0.95, 0.16, 0.4), WHITE),
    Part("ball", (0, 0.25, 0.12), (0.95, 0.5, 0.74)),
    Part("ball", (0, 0.42, -0.05), (0.88, 0.8, 0.55)),
    Part("rod_y", (0, 0.55, -0.28), (0.9, 0.86, 0.42)),
    Part("rod_y", (0, 0.98, -0.28), (0.68, 0.04, 0.32), STEEL),
    *(Part("rod_x", (0, y, z), (0.5, 0.05, 0.025), WHITE) for y, z in ((0.8, 0), (0.74, 0.07), (0.65, 0.14))),
)
BELL = (
    Part("rod_y", (0, 0.08, 0), (1, 0.16, 1), BLACK),
    Part("ball", (0, 0.4, 0), (0.84, 0.8, 0.84), GOLD),
    Part("rod_y", (0, 0.85, 0), (0.05, 0.2, 0.05), STEEL),
    Part("rod_y", (0, 0.96, 0), (0.18, 0.08, 0.18), STEEL),
)
ROLLER = (Part("rod_z", (0, 0.5, 0), (1, 1, 0.62), WOOD), Part("rod_z", (0, 0.5, 0), (0.7, 0.7, 1), CRUST))
BOTTLE = (
    Part("rod_y", (0, 0.34, 0), (0.98, 0.68, 0.98)),
    Part("rod_y", (0, 0.38, 0), (1, 0.25, 1), WHITE),
    Part("ball", (0, 0.68, 0), (0.98, 0.4, 0.98)),
    Part("rod_y", (0, 0.92, 0), (0.38, 0.16, 0.38), WHITE),
)
ALARM_CLOCK = (
    Part("box", (0, 0.46, 0), (1, 0.92, 0.96)),
    Part("rod_z", (0, 0.46, 0), (0.55, 0.78, 0.98), WHITE),
    Part("box", (0, 0.61, 0), (0.02, 0.3, 1), BLACK),
    Part("box", (0.08, 0.46, 0), (0.16, 0.03, 1), BLACK),
    Part("box", (0, 0.96, 0), (0.3, 0.08, 0.5), STEEL),
)
STAPLER = (
    Part("box", (0, 0.1, 0), (1, 0.2, 1), BLACK),
    Part("box", (0, 0.45, -0.4), (0.8, 0.6, 0.2), STEEL),
    Part("box", (0, 0.62, 0), (0.6, 0.15, 0.92), STEEL),
    Part("box", (0, 0.85, 0), (1, 0.3, 1)),
)
PLAYING_CARDS = (
    Part("box", (0, 0.48, 0), (1, 0.96, 1), WHITE),
    Part("box", (0, 0.96, 0), (0.84, 0.04, 0.9)),
    Part("rod_y", (0, 0.98, 0), (0.4, 0.04, 0.25), WHITE),
)
MOUSE = (
    Part("rod_y", (0, 0.15, 0), (0.95, 0.3, 0.95), BLACK),
    Part("ball", (0, 0.48, 0), (1, 0.96, 1)),
    Part("rod_x", (0, 0.8, 0.25), (0.12, 0.4, 0.16), STEEL),
)
TOY_CAR = (
    Part("box", (0, 0.4, 0), (0.88, 0.4, 1)),
    Part("box", (0, 0.76, -0.05), (0.76, 0.36, 0.5), STEEL),
    Part("box", (0, 0.96, -0.05), (0.8, 0.08, 0.52)),
    *(Part("rod_x", (0, 0.22, z), (1, 0.44, 0.22), BLACK) for z in (-0.3, 0.3)),
)
_THIRDS = (-0.32, 0, 0.32)
RUBIKS_CUBE = (
    Part("box", (0, 0.5, 0), (0.98, 0.98, 0.98), BLACK),
    *(Part("box", (a, 0.5, b), (0.28, 1, 0.28), YELLOW) for a in _THIRDS for b in _THIRDS),
    *(Part("box", (0, 0.5 + a, b), (1, 0.28, 0.28), RED) for a in _THIRDS for b in _THIRDS),
    *(Part("box", (a, 0.5 + b, 0), (0.28, 0.28, 1), BLUE) for a in _THIRDS for b in _THIRDS),
)
BREAD = (
    Part("box", (0, 0.3, 0), (0.9, 0.6, 0.95), WOOD),
    Part("rod_z", (0, 0.62, 0), (1, 0.72, 1), CRUST),
    *(Part("rod_x", (0, 0.95, z), (0.5, 0.1, 0.08), WHITE) for z in (-0.25, 0, 0.25)),
)
PHONE = (Part("box", (0, 0.48, 0), (1, 0.96, 1), STEEL), Part("box", (0, 0.96, 0), (0.92, 0.08, 0.94), BLACK))
WOODEN_BLOCK = (Part("box", (0, 0.5, 0), (1, 1, 1), WOOD),)
SOAP = (Part("rod_y", (0, 0.4, 0), (1, 0.8, 1), PINK), Part("ball", (0, 0.75, 0), (0.95, 0.5, 0.95), PINK))
TEA_BOX, COFFEE_BOX = _carton(GREEN, WHITE), _carton(BROWN, GOLD)
REMOTE_CONTROL = (
    Part("box", (0, 0.45, 0), (1, 0.9, 1), BLACK),
    *(Part("rod_y", (a / 1.2, 0.95, b), (0.16, 0.1, 0.06), STEEL) for a in _THIRDS for b in _THIRDS),
)
DISPLAY_STAND = (
    Part("box", (0, 0.92, 0), (1, 0.16, 1), WOOD),
    *(Part("box", (x, 0.42, 0), (0.08, 0.84, 0.9), BROWN) for x in (-0.44, 0.44)),
)
HAMBURGER = (
    Part("rod_y", (0, 0.15, 0), (0.95, 0.3, 0.95), CRUST),
    Part("rod_y", (0, 0.4, 0), (1, 0.2, 1), BROWN),
    Part("rod_y", (0, 0.53, 0), (1, 0.06, 1), GREEN),
    Part("ball", (0, 0.62, 0), (0.95, 0.76, 0.95), CRUST),
)
FRIES = (  # lying on their back, with z up
    Part("box", (0, 0.33, 0.5), (1, 0.66, 1), RED),
    *(Part("box", (x, 0.8, z), (0.14, 0.4, 0.3), YELLOW) for x in (-0.36, -0.12, 0.12, 0.36) for z in (0.3, 0.7)),
)
PILL_BOTTLE = (Part("rod_y", (0, 0.39, 0), (1, 0.78, 1)), Part("rod_y", (0, 0.89, 0), (0.75, 0.22, 0.75), WHITE))
BLANK_SIGN = (Part("box", (0, 0.06, 0), (1, 0.12, 1), BLACK), Part("box", (0, 0.56, 0), (1, 0.88, 0.2), WHITE))
PAYMENT_SIGN = (
    *BLANK_SIGN,
    *(Part("box", (x, y, 0.1), (0.25, 0.2, 0.02), BLACK) for x, y in ((-0.2, 0.75), (0.2, 0.75), (-0.2, 0.42))),
)
COASTER = (Part("rod_y", (0, 0.5, 0), (1, 1, 1), CRUST),)
PLATE = (Part("rod_y", (0, 0.1, 0), (0.8, 0.2, 0.8), WHITE), Ring(((0.38, 0.2), (0.4, 0), (0.5, 1), (0.48, 1)), WHITE))


def _vessel(base: float, wall: float, colour: Colour | None = None) -> Shape:
    """A round wall that widens from the radius `base`, on a flat floor."""
    return (
        Part("rod_y", (0, 0.04, 0), (2 * base, 0.08, 2 * base), colour),
        Ring(((base - wall, 0.04), (base, 0.04), (0.5, 1), (0.5 - wall, 1)), colour),
    )


def _crate(floor: float, wall: float, colour: Colour, height: float = 1) -> Shape:
    """Four walls on a floor of that height."""
    sides = (wall / 2 - 0.5, 0.5 - wall / 2)
    return (
        Part("box", (0, floor / 2, 0), (1, floor, 1), colour),
        *(Part("box", (x, height / 2, 0), (wall, height, 1), colour) for x in sides),
        *(Part("box", (0, height / 2, z), (1, height, wall), colour) for z in sides),
    )


BOWL, CUP = _vessel(0.38, 0.035, WHITE), _vessel(0.42, 0.06)
TRAY = _crate(0.2, 0.02, BROWN)
DUSTBIN = _crate(0.285, 0.03, STEEL)  # two success checks expect what falls in to stop about 0.21 m above the ground
DESK_BIN = (*_vessel(0.42, 0.05), Ring(((0, 0.08), (0.4, 0.08), (0.4, 0.22))))  # balls never settle on a flat floor
SHOE_BOX, PLASTIC_BOX, BREAD_BASKET = _crate(0.1, 0.015, CRUST), _crate(0.05, 0.02, BLUE), _crate(0.12, 0.03, WOOD)
BASKET = (
    *_crate(0.05, 0.02, WOOD, height=0.55),
    *(Part("box", (0, 0.76, z), (0.07, 0.44, 0.04), BROWN) for z in (-0.48, 0.48)),
    Part("box", (0, 0.95, 0), (0.07, 0.1, 1), BROWN),
)
MUG = (
    *_vessel(0.48, 0.06),
    *(Part("box", (0, y, -0.72), (0.14, 0.08, 0.46)) for y in (0.28, 0.9)),
    Part("box", (0, 0.59, -0.95), (0.14, 0.7, 0.07)),
)
RACK = (
    Part("rod_y", (0, 0.02, 0), (0.45, 0.04, 0.45), BROWN),
    Part("rod_y", (0, 0.24, 0), (0.05, 0.46, 0.05), WOOD),
    Part("rod_y", (0.125, 0.593, 0), (0.03, 0.4, 0.03), WOOD, lean=-38.5),
)
SKILLET = (
    Part("rod_y", (0, 0.08, 0.39), (0.84, 0.16, 0.84), BLACK),
    Ring(((0.39, 0.08), (0.42, 0.08), (0.5, 1), (0.47, 1)), BLACK, along=0.39),
    Part("box", (0, 0.7, -0.42), (0.14, 0.3, 0.66), BROWN),
)
PHONE_STAND = (  # it leans back towards -x, and is turned to face its task's phones
    Part("box", (0, 0.03, 0), (0.68, 0.06, 0.42), STEEL),
    Part("box", (0.15, 0.3, 0), (0.08, 0.52, 0.2), STEEL),
    Part("box", (0.075, 0.74, 0), (0.03, 0.56, 0.2), lean=27),
    Part("box", (0.26, 0.55, 0), (0.2, 0.03, 0.42), lean=27),
)
MICROPHONE = (Part("rod_z", (0, 0.5, 0.1), (1, 1, 0.8), BLACK), Part("ball", (0, 0.7, -0.36), (1.4, 1.4, 0.28), STEEL))
HAMMER = (Part("box", (0, -0.06, 0), (0.7, 0.8, 0.22), WOOD), Part("box", (0, 0.355, 0), (1, 0.18, 0.92), STEEL))
SCANNER = (
    Part("box", (0, 0.72, -0.1), (0.8, 0.5, 0.8), BLACK),
    Part("box", (0, 0.3, -0.44), (0.8, 0.6, 0.12), BLACK),
    Part("box", (0, 0.52, 0.36), (1, 0.96, 0.28)),
    Part("box", (0, 0.04, 0.38), (0.8, 0.08, 0.26), RED),
)
CAN = (Part("rod_y", (0, 0.5, 0), (0.96, 1, 0.96), STEEL), Part("rod_y", (0, 0.5, 0), (1, 0.84, 1)))
SCALE = (
    Part("box", (0, 0.44, 0), (1, 0.88, 1), WHITE),
    Part("rod_y", (0, 0.94, 0), (0.9, 0.12, 0.75), STEEL),
    Part("box", (0, 0.9, 0.44), (0.4, 0.04, 0.09), BLACK),
)
SEAL = (
    Part("box", (0, 0.14, 0), (1, 0.28, 1), RED),
    Part("rod_y", (0, 0.5, 0), (0.6, 0.6, 0.6), WOOD),
    Part("ball", (0, 0.76, 0), (1, 0.48, 1), WOOD),
)
BLANK_FAN = (Part("box", (0, 0.08, 0), (0.8, 0.16, 1), WHITE), Part("box", (0, 0.58, 0.1), (0.7, 0.84, 0.25)))
FAN = (
    BLANK_FAN[0],
    Part("rod_y", (0, 0.35, 0), (0.12, 0.5, 0.14), WHITE),
    Part("rod_z", (0, 0.64, 0.1), (1, 0.72, 0.22)),
    *(Part("box", (0, 0.64, 0.1), (0.62, 0.1, 0.25), WHITE, lean=lean) for lean in (30, 90, 150)),
)
