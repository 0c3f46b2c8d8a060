"""Which of RoboTwin's cameras goes into each of a checkpoint's slots for pictures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from policies.base import CAMERAS, PolicyError
from policies.lerobot.layout import PREPROCESSOR, Checkpoint
from policies.serving.wire import CAMERA_KEYS

KNOWN_CAMERAS = {name: camera for camera, key in CAMERA_KEYS.items() for name in (camera, key)}
PADDING = "empty_camera"  # LeRobot's name for a slot that it fills with a masked picture
NEED_EVERY_CAMERA = ("act", "diffusion")
CHOICES = ", ".join(CAMERAS)

CameraNames = Mapping[str, str | None]
"""From a name of a checkpoint's camera, to RoboTwin's name, or to None to leave it out."""


@dataclass(frozen=True)
class Slot:
    key: str
    """As the model's config has it."""
    recorded_as: str
    """As the training data had it, and the preprocessor takes it."""
    was_filled: bool | None
    """Whether the training data had this camera. None if the checkpoint's statistics do not tell."""
    seems_empty: bool
    """Whether it was empty in training, or most likely was."""


def read_slots(checkpoint: Checkpoint) -> list[Slot]:
    """A fine-tuned model keeps the slots of its base model, however few of them its own data filled."""
    keys = [key for key, feature in checkpoint.config["input_features"].items() if feature["type"] == "VISUAL"]
    steps = checkpoint.steps(PREPROCESSOR, "rename_observations_processor")
    renamed = {new: old for step in steps for old, new in step["config"]["rename_map"].items() if new in keys}
    measured = {feature for step in checkpoint.steps(PREPROCESSOR) for feature in checkpoint.statistics(step)}
    filled = {key for key in keys if key in measured or renamed.get(key) in measured}

    slots = []
    for key in keys:
        if filled:
            was_filled: bool | None = key in filled or key in renamed
            seems_empty = not was_filled
        else:
            was_filled = None
            seems_empty = bool(renamed) and key not in renamed and _short(key) not in KNOWN_CAMERAS
        slots.append(Slot(key, renamed.get(key, key), was_filled, seems_empty))
    return slots


def assign_cameras(checkpoint: Checkpoint, camera_names: CameraNames) -> dict[Slot, str]:
    """Return RoboTwin's camera for each slot that gets one. Names that are not this checkpoint's are passed over."""
    slots, name, kind = read_slots(checkpoint), checkpoint.name, checkpoint.config["type"]
    needed = [slot for slot in slots if slot.was_filled and kind in NEED_EVERY_CAMERA]
    if len(needed) > len(CAMERAS):
        raise PolicyError(f"{name} needs all of its cameras, {_listed(needed, slots)}. RoboTwin gives only {CHOICES}.")

    chosen = _by_default(slots) | _as_named(name, slots, camera_names)
    if fault := _fault(slots, chosen):
        raise PolicyError(f"{name} {fault} policy.camera_names='{_suggestion(slots, chosen, camera_names)}'.")
    cameras = {slot: camera for slot in slots if (camera := chosen[slot])}
    if left_out := [slot for slot in needed if slot not in cameras]:
        raise PolicyError(
            f"{name} cannot do without {_listed(left_out, slots)}: {kind} needs every camera that it learned from. "
            f"In policy.camera_names, replace null with one of {CHOICES}."
        )
    if not cameras and any(slot.was_filled for slot in slots):
        raise PolicyError(
            f"{name} needs a camera, and policy.camera_names leaves out all of {_listed(slots, slots)}. "
            f"Replace a null with one of {CHOICES}."
        )
    return cameras


def check_camera_names(checkpoints: Iterable[Checkpoint], camera_names: CameraNames) -> None:
    """Each name must be that of a camera in some of the checkpoints, and of the same camera in all of those."""
    if not camera_names:
        return
    meanings: dict[str, set[str]] = {name: set() for name in camera_names}
    valid = set()
    for checkpoint in checkpoints:
        with checkpoint.reading():
            slots = read_slots(checkpoint)
        valid |= {_label(slot, slots) for slot in slots}
        for name, cameras in meanings.items():
            cameras.update(_short(slot.recorded_as) for slot in _slots_called(name, slots))
    for name, cameras in meanings.items():
        if not cameras:
            advice = f"Its cameras are {', '.join(sorted(valid))}." if valid else "It reads none, so drop the option."
            raise PolicyError(f"policy.camera_names names {name}, which the policy does not have. {advice}")
        if len(cameras) > 1:
            raise PolicyError(
                f"In policy.camera_names, {name} is not the same camera in each task's checkpoint: "
                f"it fits {' and '.join(sorted(cameras))}. Sweep those tasks apart."
            )


def _by_default(slots: Sequence[Slot]) -> dict[Slot, str | None]:
    chosen: dict[Slot, str | None] = {}
    for slot in slots:
        name = _short(slot.recorded_as)
        if name in KNOWN_CAMERAS:
            chosen[slot] = KNOWN_CAMERAS[name]
        elif name.startswith(PADDING):
            chosen[slot] = None
    return chosen


def _as_named(checkpoint: str, slots: Sequence[Slot], camera_names: CameraNames) -> dict[Slot, str | None]:
    chosen: dict[Slot, str | None] = {}
    for name, camera in camera_names.items():
        if camera not in (*CAMERAS, None):
            raise PolicyError(f"policy.camera_names gives {name} the camera {camera}. Choose from {CHOICES} and null.")
        called = _slots_called(name, slots)
        if len(called) > 1:
            raise PolicyError(
                f"In policy.camera_names, {name} fits several cameras of {checkpoint}. "
                f"Name each in full: {_listed(called, slots)}."
            )
        if called and chosen.setdefault(called[0], camera) != camera:
            raise PolicyError(
                f"In policy.camera_names, {_short(called[0].recorded_as)} and {_short(called[0].key)} are one camera "
                f"of {checkpoint}, and it is given two values. Keep one."
            )
    return chosen


def _fault(slots: Sequence[Slot], chosen: Mapping[Slot, str | None]) -> str | None:
    """Return what is wrong, in words that lead up to a suggestion."""
    for camera in CAMERAS:
        sharing = [slot for slot in slots if chosen.get(slot) == camera]
        if len(sharing) > 1:
            return f"would get {camera} in each of {_listed(sharing, slots)}. A camera can fill one slot only, as in"
    if unknown := [slot for slot in slots if slot not in chosen and not slot.seems_empty]:
        return f"reads {_listed(unknown, slots)}. For each camera, say which of {CHOICES} it is, as in"
    undecided = [slot for slot in slots if slot not in chosen]
    wrongly_filled = [slot for slot in slots if chosen.get(slot) and slot.was_filled is False]
    if empty := undecided + wrongly_filled:
        return f"shows no sign of a camera in {_listed(empty, slots)} during training. Leave empty slots empty with"
    return None


def _suggestion(slots: Sequence[Slot], chosen: Mapping[Slot, str | None], camera_names: CameraNames) -> str:
    """Return a whole value for the option that this checkpoint accepts, and that keeps what is sound in the user's."""
    defaults, mended, free = _by_default(slots), dict[Slot, str | None](), list(CAMERAS)
    for slot in sorted(chosen, key=lambda slot: (slot.seems_empty, slot not in defaults)):
        camera = chosen[slot]
        if camera is None or slot.was_filled is False:
            mended[slot] = None
        elif camera in free:
            mended[slot] = camera
            free.remove(camera)
    unsettled = [slot for slot in slots if slot not in mended and not slot.seems_empty]
    for slot in unsettled:
        for camera in free:
            if camera.removesuffix("_camera") in slot.recorded_as:
                mended[slot] = camera
                free.remove(camera)
                break
    mended.update(zip([slot for slot in unsettled if slot not in mended], free, strict=False))

    entries = {name: camera for name, camera in camera_names.items() if not _slots_called(name, slots)}
    for slot in slots:
        if slot not in defaults or defaults[slot] != mended.get(slot):
            entries[_label(slot, slots)] = mended.get(slot)
    return "{" + ",".join(f"{name}:{camera or 'null'}" for name, camera in entries.items()) + "}"


def _slots_called(name: str, slots: Sequence[Slot]) -> list[Slot]:
    """The training data's names come before the model's, since renaming may have swapped them."""
    recorded = [slot for slot in slots if name in (slot.recorded_as, _short(slot.recorded_as))]
    return recorded or [slot for slot in slots if name in (slot.key, _short(slot.key))]


def _label(slot: Slot, slots: Sequence[Slot]) -> str:
    name = _short(slot.recorded_as)
    return name if _slots_called(name, slots) == [slot] else slot.recorded_as


def _listed(some: Iterable[Slot], slots: Sequence[Slot]) -> str:
    return ", ".join(_label(slot, slots) for slot in some)


def _short(key: str) -> str:
    return key.rpartition(".")[2]
