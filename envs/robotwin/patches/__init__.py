"""Every change that we make to RoboTwin and SAPIEN, each with its reason.

The patches hold only while a scene is being built, or on that one task object. No installed file is edited.

- `startup`: SAPIEN's import on a GPU host without glvnd's folders.
- `imports`: Open3D and pyplot, which are loaded only if they are used.
- `rendering`: no renderer at all, or a chosen shader on the given GPU.
- `planners`: no cuRobo in rollouts, and the CPU planner in its place when asked for.
- `tasks`: the PyPI runtime's drift, filesystem order, state that outlives a reset, and what success checks need.
- `files`: damaged assets, which SAPIEN and RoboTwin would pass over in silence.
- `shortcuts`: the liberties that fast stepping takes with a scene.
"""

from envs.robotwin.patches.startup import import_sapien

import_sapien()  # before any of the modules above imports it in the plain way
