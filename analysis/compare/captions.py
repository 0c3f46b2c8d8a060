"""What a reader must be told about the setup behind some results."""

from __future__ import annotations

from analysis.compare.conditions import disturbance_in_words, latency_in_words
from analysis.load.settings import Settings, describe
from analysis.wording import joined, marked

OUR_ADDITION = "Conditions are our addition."
SCENE_FILE = "scene file"
# The values that the paper's protocol allows. Exact stepping gives the same bits as RoboTwin's own.
PROTOCOL = {
    "robotwin.task_config": ("demo_clean",),
    "robotwin.instruction_type": ("unseen",),
    "robotwin.expert": ("curobo", SCENE_FILE),
    "robotwin.stepping": ("exact", "upstream"),
    "robotwin.shader": ("rt",),
    "robotwin.actions": ("joints",),
}


def caption(setup: str, settings: Settings, differs: str = "") -> str:
    """Say what a run's files say of its setup, policy and conditions."""
    text = f"Setup: {settings.get('recorded_by', setup)}"
    if settings.get("policy.name") != setup:
        text += f", policy {settings.get('policy.name', 'not recorded')}"
    text = marked(text, differs)
    if settings.get("split") == "validation":
        text += ", on validation scenes"
    conditions = joined(disturbance_in_words(settings), latency_in_words(settings), by=" and ")
    if conditions:
        text += f", under {conditions}, our addition"
    return joined(f"{text}.", _departures(settings) if setup == "paper" else "")


def caveat(setup: str) -> str:
    """Return what a page says once of this setup, and every file that may be read alone says too."""
    return "Not a reproduction of the paper." if setup == "starter" else ""


def _departures(settings: Settings) -> str:
    names = [name for name, allowed in PROTOCOL.items() if name in settings and settings[name] not in allowed]
    sentences = []
    if names:
        sentences.append(f"Departs from the paper's protocol: {describe(settings, names)}.")
    if settings.get("robotwin.expert") == SCENE_FILE:
        sentences.append("Scenes come from a scene file, not checked against the authors' list.")
    return " ".join(sentences)
