"""A job's identity: whatever can change an outcome, and nothing else. Each kind supplies its own part."""

from __future__ import annotations

from dataclasses import asdict
from functools import cache
from typing import Any

import records
from runners.config.specs import JobSpec, Stages
from runners.kinds.base import Kind
from runners.plan.provenance import provenance_now
from runners.plan.screening import listed_scenes
from runners.plan.tasks import TaskPlan

PER_TASK = ("checkpoint", "scenes", "robotwin.task", "robotwin.prompts")


def identify(task: TaskPlan, spec: JobSpec, stages: Stages) -> records.Job:
    """`stages` are the spec's, prepared."""
    kinds: dict[str, Kind] = {"policy": task.policy, **stages.by_name()}
    settings = _task_settings(task) | {"filter": None} | {part: kind.settings() for part, kind in kinds.items()}
    if stages.rule.cameras():  # among the rule's own settings, so that it still pairs with rules that see nothing
        settings["rule"] = stages.rule.settings() | task.installation.picture_identity()
    per_task = [*PER_TASK, *(f"{part}.{name}" for part, kind in kinds.items() for name in kind.per_task())]
    provenance = provenance_now(spec.overrides) | stages.rule.provenance
    if name := task.policy.checkpoint_set():
        provenance["checkpoint_set"] = name
    return records.Job(task.spec.setup, task.spec.name, spec.label, settings, provenance, spec.episodes, per_task)


@cache
def _task_settings(task: TaskPlan) -> dict[str, Any]:
    sim, revisions = task.spec.sim, task.installation.revisions
    robotwin = task.installation.scene_identity() | {"prompts": revisions.prompts}
    robotwin |= {"stepping": sim.stepping, "instruction_type": sim.instruction_type}
    if sim.actions != "joints":
        robotwin |= {"actions": sim.actions, "planner": sim.expert, "planner_code": revisions.expert_code}
    if task.policy.cameras() != ():
        robotwin |= task.installation.picture_identity()
    settings: dict[str, Any] = {"robotwin": robotwin, "harness": {"code": revisions.loop, "stepper": revisions.stepper}}
    if task.spec.scenes.split != "test":
        settings["split"] = task.spec.scenes.split
    if task.spec.scenes.file:
        robotwin["expert"] = "scene file"
        del robotwin["expert_code"]
        settings["scenes"] = records.digest([asdict(scene) for scene in listed_scenes(task.spec, 1)])
    return settings | {"checkpoint": task.policy.checkpoint()}
