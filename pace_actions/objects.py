"""The layout of an observation's `objects`. Each has its position, two of its axes, its size, and its offset from
each gripper, in metres."""

FEATURES = 18  # for each object
X_AXIS, Z_AXIS, SIZE = slice(3, 6), slice(6, 9), slice(9, 12)
POSITION, GRIPPER_OFFSETS = slice(0, 3), (slice(12, 15), slice(15, 18))
ESTIMATES = "estimates"
"""The output in which a policy gives what it believes of the objects, laid out in the same way."""
