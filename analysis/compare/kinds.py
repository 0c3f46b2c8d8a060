"""All that the report knows about each kind of rule: which part it plays in a comparison, and what its label means."""

from __future__ import annotations

from analysis.load.runs import RULE_SECTIONS, Run
from analysis.load.settings import Settings, describe, section
from analysis.wording import joined

PAPER_RULES = ("fixed_h5", "fixed_h25", "fixed_h50", "pace")
PAPER_PACE = {"space": "joint", "smoothing": True, "min_distance": 10, "percentile": 5}
PAPER_CAPS = (50, None)  # on the paper's 50-step chunks, no cap is the same rule
CUSTOM = "custom:"
RULES = {
    "pace": "PACE: executes a chunk up to its first clear slowdown.",
    "gripper": "Looks again when a gripper has finished moving.",
    "aac": "Adaptive action chunking: executes up to where the policy's samples begin to disagree.",
    "chunktrust": "ChunkTrust: executes a prefix whose denoising is steady, and which carries on evenly.",
    "autohorizon": "AutoHorizon: executes as far as the actions' attention to each other keeps moving forward.",
    "dvac": "DVAC: executes up to the first action whose denoised estimate is still unsettled.",
    "upcycling": "Action Upcycling: lengthens a base horizon for as long as the motion stays steady.",
    "travel": "A control of ours: executes until the arms have moved by AAC's α, with no samples.",
    "surprise": "A control of ours: interrupts a long horizon when an object that is not in a gripper has moved.",
    "matched": "A constant horizon: on each task, the rounded mean of those that {leader} selected.",
    "shuffled": "Horizons drawn at random from those that {leader} selected on the task.",
}
PACE_OPTIONS = {
    "space": "measures speed in {} space",
    "smoothing": "does not smooth the speeds",
    "min_distance": "keeps valleys {} steps apart (d_min)",
    "percentile": "calibrates at percentile {} (ρ)",
    "max_horizon": "executes at most {} actions",
    "threshold": "uses the threshold {} on every task",
    "idle_ratio": "ignores an arm slower than {} of the other",
    "floor": "calibrates without scores under {} of the 90th percentile",
}
STAGES = {
    ("sampler", "rtc"): "Real-time chunking guides each chunk towards what is left of the old plan.",
    ("sampler", "bid"): "Bidirectional decoding runs the sample that best fits the old plan and the other samples.",
    ("sampler", "bid_masked"): "Bidirectional decoding, in the form that allows for a delay, picks among samples.",
    ("sampler", "medoid"): "Of several samples, the one nearest to all the others runs.",
    ("sampler", "keystone"): "KeyStone runs the most typical sample, or that of the larger of two groups.",
    ("filter", "blend"): "Each new chunk is blended into the last one.",
    ("filter", "ensemble"): "Overlapping chunks are averaged.",
    ("filter", "lowpass"): "Actions pass through a low-pass filter.",
}


def kind(run: Run) -> str:
    """Return the rule's name in the settings: `fixed`, `pace`, `custom:Mine`, …"""
    return str(run.settings.get("rule.name"))


def stages(run: Run) -> list[str]:
    """Return the sections besides `rule` that shape what is executed, such as `filter`."""
    return [name for name in RULE_SECTIONS if name != "rule" and f"{name}.name" in run.settings]


def is_custom(run: Run) -> bool:
    return kind(run).startswith(CUSTOM)


def is_follower(run: Run) -> bool:
    """Say whether it is a control that takes its horizons from another job."""
    return kind(run) in ("matched", "shuffled")


def is_matched(run: Run) -> bool:
    return kind(run) == "matched" and not run.older


def is_pace(run: Run) -> bool:
    return kind(run) == "pace"


def has_own_threshold(run: Run) -> bool:
    """Say whether it is PACE with another threshold than the one that its authors published."""
    return is_pace(run) and run.threshold_source not in ("", "published")


def fixed_horizon(settings: Settings) -> int | None:
    """Return the horizon of a fixed rule, whatever its sampler or filter."""
    return settings.get("rule.horizon") if settings.get("rule.name") == "fixed" else None


def plain_horizon(run: Run) -> int | None:
    """Return the horizon of the current version of a fixed rule that has no sampler or filter."""
    return None if run.older or stages(run) else fixed_horizon(run.settings)


def is_rival(run: Run) -> bool:
    """Say whether it goes beyond the paper's fixed horizons, PACE and matched control."""
    extended = stages(run) or "rule.idle_ratio" in run.settings or "rule.floor" in run.settings
    return not run.older and bool(extended or kind(run) not in ("fixed", "pace", "matched"))


def is_pace_variant(run: Run, varied: list[str]) -> bool:
    """Say whether it is PACE with the paper's settings, apart from those in `varied`."""
    own = section(run.settings, "rule")
    if not is_pace(run) or run.older or is_rival(run) or own.get("max_horizon") not in PAPER_CAPS:
        return False
    return all(name in own if name in varied else own.get(name) == usual for name, usual in PAPER_PACE.items())


def valley_options(settings: Settings) -> Settings | None:
    """Return the arguments of `pace.Pace`, if valleys in the chunks' own speeds decided this job's cuts."""
    own = section(settings, "rule")
    chunks_space = "cartesian" if settings.get("robotwin.actions") == "ee" else "joint"
    if own.get("name") != "pace" or own.get("space") != chunks_space or "threshold" not in own:
        return None
    return {name: own.get(name) for name in ("threshold", "smoothing", "min_distance")}


def meaning(run: Run, leader: str) -> str:
    """Explain a run's label. `leader` is the rule that it follows, if it follows one."""
    sentences = [_rule_meaning(run, leader)]
    for stage in stages(run):
        name = str(run.settings[f"{stage}.name"])
        sentences.append(STAGES.get((stage, name), f"With the {stage} {name.removeprefix(CUSTOM)}."))
    if run.ran_as:
        sentences.append("The horizon that was asked for does not fit this latency.")
    if run.older:
        sentences.append("An older version: the one swept last has the plain label.")
    if run.original_name != run.rule:
        sentences.append(f"Recorded as {run.original_name}.")
    return " ".join(sentences)


def _rule_meaning(run: Run, leader: str) -> str:
    own = section(run.part(of_rule=True, per_task=False), "rule")
    if fixed_horizon(run.settings):
        return f"Always executes {own['horizon']} of a chunk's actions, and then looks again."
    if is_custom(run):
        options = section(own, "options")
        target = own.get("target", kind(run).removeprefix(CUSTOM))
        return joined(f"Your own rule, {target}", describe(options, options), by=", with ") + "."
    text = RULES.get(kind(run), "The records do not describe this rule.").format(leader=leader)
    usual = PAPER_PACE | {"max_horizon": PAPER_CAPS[0]}
    changes = [
        how.format(own[name]) for name, how in PACE_OPTIONS.items() if own.get(name) not in (None, usual.get(name))
    ]
    return f"{text} This variant {' and '.join(changes)}." if is_pace(run) and changes else text
