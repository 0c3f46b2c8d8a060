"""The layout of an observation's `objects`. Each has its position, two of its axes, its size, and its offset from
each gripper, in metres."""

FEATURES = 18  # for each object
POSITION, GRIPPER_OFFSETS = slice(0, 3), (slice(12, 15), slice(15, 18))
