"""How a stand-in object is described. Lengths are shares of the object's size, which is given in millimetres.

An object stands on y = 0. Its width lies along x, its height along y and its length along z.
"""

from __future__ import annotations

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Ring:
    """A convex cross-section swept about the vertical, in pieces that are each convex, as PhysX needs them."""

    section: tuple[tuple[float, float], ...]
    """Its corners, as radius and height."""
    colour: Colour | None = None


Shape = tuple[Part | Ring, ...]
BOX: Shape = (Part("box", (0, 0.5, 0), (1, 1, 1)),)
CYLINDER: Shape = (Part("rod_y", (0, 0.5, 0), (1, 1, 1)),)


@dataclass(frozen=True)
class Point:
    """A place on an object."""

    height: float = 0.0
    along: float = 0.0
    across: float = 0.0


@dataclass(frozen=True)
class Grasp(Point):
    """A point to reach for. Tasks pick grasps by number, so their order matters."""

    height: float = 0.55
    turn: float = 90.0
    """Degrees about the vertical. At ±90, fingers that come from above close across the width."""
    from_side: bool = False


@dataclass(frozen=True)
class Anchor(Point):
    """One of RoboTwin's functional points, by which the expert places the object or puts another on it."""

    tilt: float = 90.0
    """Degrees about x. At 90 the point's own z axis points down, and at -90 up."""


ACROSS = (Grasp(turn=90), Grasp(turn=-90))


@dataclass(frozen=True)
class Model:
    look: Shape
    sizes: dict[int, Size]
    """By RoboTwin's model number."""
    grasps: tuple[Grasp, ...] = ACROSS
    anchors: tuple[Anchor, ...] = (Anchor(),)
    collision: Shape = BOX
    turned: tuple[int, ...] = ()
    """Model numbers that their task expects to lie along x."""
