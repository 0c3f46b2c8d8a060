"""A motion planner with cuRobo's interface, so that RoboTwin's experts run without a GPU.

It solves inverse kinematics and moves in straight lines. It does not avoid obstacles: a scene in which
that matters fails its success check and is screened out.

Pointing straight down, the arm cannot reach far or high unless its wrist folds back on itself. For the expert, it leans
the gripper about the point between the fingers instead.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

TICK = 1 / 250
ACCELERATION, JERK = 3.0, 100.0  # the embodiment's limits, in rad/s² and rad/s³
GRIPPER_TICKS = 200
LINE_WAYPOINTS = 5
ELBOW_UP_GUESSES = ((0, 1.2, 1.2, -1.0, 0, 0), (0, 1.8, 1.6, -1.3, 0, 0), (0, 1.5, 0.9, 0.5, 0, 0))
# The URDF allows ±10 rad everywhere. These keep the arm in front of the body with its elbow up.
LOWER = np.array([-2.0, -0.2, -0.2, -2.2, -2.2, -np.pi])
UPPER = np.array([2.0, 3.3, 3.2, 2.2, 2.2, np.pi])
LEANS = (0.1, 0.2, 0.35, 0.5)  # rad, tried in turn
FINGERS = 0.12  # m along the last link's x axis
MAX_LINE_STEP = 0.8  # rad between waypoints; more means that the arm flipped


class CpuPlanner:
    def __init__(self, robot: Any, joint_names: list[str], end_link: str, leans: bool = False) -> None:
        self._robot, self._leans = robot, LEANS if leans else ()
        self._shoulder = robot.find_joint_by_name(joint_names[0]).child_link
        active = [joint.name for joint in robot.get_active_joints()]
        self._joints = [active.index(name) for name in joint_names]
        self._mask = np.isin(np.arange(len(active)), self._joints).astype(np.int32)
        self._link = robot.find_link_by_name(end_link).index

    def plan_grippers(self, now: float, target: float) -> dict[str, Any]:
        values = np.linspace(now, target, GRIPPER_TICKS)
        return {"num_step": GRIPPER_TICKS, "per_step": (target - now) / GRIPPER_TICKS, "result": values}

    def plan_path(self, qpos: np.ndarray, target: Any, constraint_pose: Any = None, **_: Any) -> dict[str, Any]:
        """Plan to a world pose, one row a tick. A constrained move follows a straight line in space."""
        waypoints = self._waypoints(qpos, target, straight=constraint_pose is not None)
        for lean in self._leans:
            if waypoints is None:
                waypoints = self._waypoints(qpos, self._leaning(target, lean), straight=constraint_pose is not None)
        return _plan(waypoints)

    def plan_batch(self, qpos: np.ndarray, targets: list[Any], constraint_pose: Any = None, **_: Any) -> dict[str, Any]:
        """Plan to each of a fan of grasps until one works. RoboTwin takes the first success in any case."""
        plans: list[dict[str, Any]] = []
        for target in targets:
            solved = any(plan["status"] == "Success" for plan in plans)
            plans.append(_plan(None if solved else self._waypoints(qpos, target, straight=constraint_pose is not None)))
        return {key: [plan.get(key) for plan in plans] for key in ("status", "position", "velocity")}

    @cached_property
    def _model(self) -> Any:
        return self._robot.create_pinocchio_model()

    def _leaning(self, target: Any, angle: float) -> Any:
        """Turn the pose about its fingers, so that the wrist comes towards the shoulder."""
        turned = Rotation.from_quat(np.roll(target.q, -1))
        forward = turned.apply([1, 0, 0])
        fingers = target.p + FINGERS * forward
        axis = np.cross(forward, fingers - self._shoulder.pose.p)
        turned = Rotation.from_rotvec(angle * axis / max(float(np.linalg.norm(axis)), 1e-9)) * turned
        return type(target)(fingers - turned.apply([FINGERS, 0, 0]), np.roll(turned.as_quat(), 1))

    def _waypoints(self, qpos: np.ndarray, target: Any, straight: bool) -> np.ndarray | None:
        start = np.asarray(qpos, dtype=np.float64)[self._joints]
        goal = self._robot.get_root_pose().inv() * target
        if straight and (line := self._line(qpos, start, goal)) is not None:
            return line
        solutions = (self._solve(qpos, guess, goal) for guess in (start, *ELBOW_UP_GUESSES))
        found = [solution for solution in solutions if solution is not None]
        return np.array([start, min(found, key=lambda end: np.abs(end - start).sum())]) if found else None

    def _line(self, qpos: np.ndarray, start: np.ndarray, goal: Any) -> np.ndarray | None:
        self._model.compute_forward_kinematics(qpos)
        origin = self._model.get_link_pose(self._link).p
        waypoints = [start]
        for point in np.linspace(origin, goal.p, LINE_WAYPOINTS + 1)[1:]:
            solution = self._solve(qpos, waypoints[-1], type(goal)(point, goal.q))
            if solution is None or np.abs(solution - waypoints[-1]).max() > MAX_LINE_STEP:
                return None
            waypoints.append(solution)
        return np.array(waypoints)

    def _solve(self, qpos: np.ndarray, guess: Any, goal: Any) -> np.ndarray | None:
        initial = np.array(qpos, dtype=np.float64)
        initial[self._joints] = guess
        solution, converged, _ = self._model.compute_inverse_kinematics(
            self._link, goal, initial_qpos=initial, active_qmask=self._mask, max_iterations=60, dt=0.6
        )
        joints = (solution[self._joints] + np.pi) % (2 * np.pi) - np.pi
        return joints if converged and (joints >= LOWER).all() and (joints <= UPPER).all() else None


def _plan(waypoints: np.ndarray | None) -> dict[str, Any]:
    if waypoints is None:
        return {"status": "Fail"}
    position, velocity = _quintic(waypoints)
    return {"status": "Success", "position": position, "velocity": velocity}


def _quintic(waypoints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pass through the waypoints from rest to rest, as fast as the limits allow a minimum-jerk move to go."""
    distance = np.abs(np.diff(waypoints, axis=0)).sum(axis=0).max()
    # Over a unit distance and time, the quintic's acceleration peaks at 10/√3 and its jerk at 60.
    duration = max(np.sqrt(10 / np.sqrt(3) * distance / ACCELERATION), np.cbrt(60 * distance / JERK), 0.1)
    time = np.linspace(0, 1, int(duration / TICK) + 1)
    progress = 10 * time**3 - 15 * time**4 + 6 * time**5
    rate = 30 * time**2 * (1 - time) ** 2 / duration
    path = CubicSpline(np.linspace(0, 1, len(waypoints)), waypoints)
    return path(progress), path(progress, 1) * rate[:, None]
