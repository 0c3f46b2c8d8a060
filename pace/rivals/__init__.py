"""Rules to hold PACE against: other published methods, controls, variants and cheap alternatives."""

from pace.rivals.aac import Aac
from pace.rivals.active import ActivePace
from pace.rivals.autohorizon import AutoHorizon
from pace.rivals.chunktrust import ChunkTrust
from pace.rivals.dvac import Dvac
from pace.rivals.gripper import GripperEvents
from pace.rivals.ringing import above_ringing
from pace.rivals.shuffled import Shuffled
from pace.rivals.surprise import Surprise
from pace.rivals.travel import Travel, calibrate_motion
from pace.rivals.upcycling import Upcycling

__all__ = [
    "Aac",
    "ActivePace",
    "AutoHorizon",
    "ChunkTrust",
    "Dvac",
    "GripperEvents",
    "Shuffled",
    "Surprise",
    "Travel",
    "Upcycling",
    "above_ringing",
    "calibrate_motion",
]
