"""How a stand-in object is described. Lengths are shares of the object's size, which is given in millimetres.

An object stands on y = 0. Its width lies along x, its height along y and its length along z.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Colour = tuple[int, int, int]
Size = tuple[int, int, int]

WHITE, BLACK, STEEL, GOLD = (235, 235, 230), (25, 25, 30), (170, 175, 185), (215, 170, 60)
RED, BLUE, GREEN, YELLOW = (200, 40, 40), (40, 80, 190), (40, 150, 70), (240, 205, 40)
WOOD, CRUST, BROWN, PINK = (205, 160, 105), (190, 125, 55), (90, 55, 35), (240, 160, 185)
PAINTS = (RED, BLUE, GREEN, BLACK, YELLOW, BROWN)
"""For the parts with no colour of their own, by model number."""


@dataclass(frozen=True)
class Part:
    shape: Literal["box", "ball", "rod_x", "rod_y", "rod_z"]
    centre: tuple[float, float, float]
    size: tuple[float, float, float]
    colour: Colour | None = None
    """None takes the variant's paint."""
    lean: float = 0.0
    """Degrees about z."""


@dataclass(frozen=True)
class Ring:
    """A convex cross-section swept about the vertical, in pieces that are each convex, as PhysX needs them."""

    section: tuple[tuple[float, float], ...]
    """Its corners, as radius and height."""
    colour: Colour | None = None
    along: float = 0.0


Shape = tuple[Part | Ring, ...]
BOX: Shape = (Part("box", (0, 0.5, 0), (1, 1, 1)),)
CYLINDER: Shape = (Part("rod_y", (0, 0.5, 0), (1, 1, 1)),)


@dataclass(frozen=True)
class Point:
    """A place on an object, with axes that are turned about y, then tilted about their x, then rolled about their z.

    Angles are in degrees.
    """

    height: float = 0.0
    along: float = 0.0
    across: float = 0.0
    turn: float = 0.0
    tilt: float = 0.0
    roll: float = 0.0


@dataclass(frozen=True)
class Grasp(Point):
    """A point to reach for, down its y axis, with fingers that close along its z axis.

    By default they come from above and close across the width. With a roll of 90 they come from the side. Tasks pick
    grasps by number, so their order matters.
    """

    height: float = 0.55
    turn: float = 90.0


@dataclass(frozen=True)
class Anchor(Point):
    """One of RoboTwin's functional points, by which the expert places the object or puts another on it."""

    tilt: float = 90.0
    """At 90 the point's own z axis points down, and at -90 up."""


ACROSS = (Grasp(turn=90), Grasp(turn=-90))


@dataclass(frozen=True)
class Joint:
    """The one moving part of an object, which is described as it lies when the joint is at 0."""

    kind: Literal["revolute", "prismatic"]
    at: Point
    axis: tuple[int, int, int]
    travel: float
    """In radians or metres."""
    look: Shape
    collision: Shape
    carries_points: bool = True
    """Whether the object's grasps and anchors move with it."""


@dataclass(frozen=True)
class Model:
    look: Shape
    sizes: dict[int, Size]
    """By RoboTwin's model number."""
    grasps: tuple[Grasp, ...] = ACROSS
    anchors: tuple[Anchor, ...] = (Anchor(),)
    collision: Shape = BOX
    turns: dict[int, int] = field(default_factory=dict)
    """Degrees about the vertical, for the model numbers that their tasks expect to lie along x."""
    upside_down: tuple[int, ...] = ()
    joint: Joint | None = None
    """With one, RoboTwin loads it from a URDF. Its front is then at +z, and its origin at half its height."""
    is_mounted: bool = False
    """Whether a task gives the height of that origin, and not that of the underside."""
