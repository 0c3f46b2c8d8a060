"""Rules to hold PACE against: controls, variants and cheap alternatives. None of them is the paper's."""

from pace.rivals.active import ActivePace
from pace.rivals.gripper import GripperEvents
from pace.rivals.ringing import above_ringing
from pace.rivals.shuffled import Shuffled

__all__ = ["ActivePace", "GripperEvents", "Shuffled", "above_ringing"]
