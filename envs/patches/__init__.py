"""Every change that we make to RoboTwin and SAPIEN, each with its reason.

The patches hold only while a scene is being built, or on that one task object. No installed file is edited.

- `rendering`: no renderer at all, or a chosen shader on the given GPU.
- `planners`: no cuRobo in rollouts, and the CPU planner in its place when asked for.
- `tasks`: the PyPI runtime's drift, filesystem order, and what success checks need from the expert.
- `shortcuts`: the two liberties that fast stepping takes with a scene.
"""
