"""Policies and rules as a user would write them, some with faults to order."""

import ctypes
import os
import signal
import time
import traceback
from pathlib import Path

import numpy as np

from envs.disturbances.base import Disturbance
from policies.base import CAMERAS


def strike(folder, name):
    """Carry out the fault that the file `name` in `folder` asks for: once, unless it says `always`."""
    try:
        fault = Path(folder, name).read_text()
        if "always" not in fault:
            Path(folder, name).unlink()
    except FileNotFoundError:
        return
    if "segfault" in fault:
        os.kill(os.getpid(), signal.SIGSEGV)
    if "hang" in fault:  # in native code, deaf to signals and holding the GIL
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        while True:
            ctypes.PyDLL(None).sleep(1000)
    if "raise" in fault:
        raise RuntimeError("asked to fail")
    while "wait" in fault and Path(folder, name).exists():
        time.sleep(0.05)


def is_examined():
    return any(frame.f_code.co_name == "examine" for frame, _ in traceback.walk_stack(None))


class Waver:
    """Sways the left arm by its noise seed, and then diverges, which keeps episodes short."""

    cameras = ()

    def __init__(self, weights=None):
        self._queries = 0

    def predict(self, observation, seed):
        if not is_examined():
            self._queries += 1  # the faults are meant for episodes
            strike(os.environ.get("TEST_FAULTS", "."), f"query-{self._queries}")
        period = 12 + seed % 20
        chunk = np.tile(observation.state, (50, 1))
        chunk[:, 0] += np.cumsum(np.sin(np.pi * np.arange(50) / period) ** 2) / 200
        return chunk if observation.state[0] < 0.15 else chunk * np.nan


class Watcher(Waver):
    """Saves what it sees."""

    cameras = CAMERAS[:2]

    def __init__(self, out):
        super().__init__()
        self._out = out

    def predict(self, observation, seed):
        if not is_examined():
            np.savez(Path(self._out, str(seed)), **observation.images)
        return super().predict(observation, seed)


class Half:
    def __init__(self, share=0.5):
        self.share = share

    def horizon(self, chunk):
        return int(self.share * len(chunk))


class AlsoHalf(Half):
    pass


class LateWatcher(Waver):
    """Names its cameras only once it is built."""

    def __init__(self):
        super().__init__()
        self.cameras = CAMERAS[:1]


class Degrees:
    def predict(self, observation, seed):
        return np.tile(observation.state + 90, (50, 1))


class Short(Waver):
    def predict(self, observation, seed):
        return super().predict(observation, seed)[:32]


class Spoil:
    def reset(self):
        pass

    def apply(self, chunk, executed):
        return chunk * np.nan


class Poses:
    """Answers with each gripper's position and Euler angles, which also make 14 numbers."""

    def predict(self, observation, seed):
        chunk = np.tile([-0.3, -0.31, 0.94, 0, 0, 1.57, 1, 0.3, -0.31, 0.94, 0, 0, 1.57, 1], (50, 1))
        chunk[:, 1] += np.linspace(0, 0.2, 50)
        return chunk if not observation.state[2] else chunk * np.nan


class Brisk:
    """Reaches out in two steps, and needs its `reset` first."""

    def reset(self, *, seed):
        self.goal = np.tile([0, 1.8, 1.5, -0.5, 0, 0, 1], 2)

    def predict(self, observation, seed):
        shares = np.minimum(np.arange(1, 51) / 2, 1)[:, None]
        chunk = observation.state + shares * (self.goal - observation.state)
        return chunk if not observation.state[2] else chunk * np.nan


class SometimesWild(Waver):
    """Opens as `Poses` does in its first two episodes."""

    episodes = 0

    def reset(self):
        self.episodes += 1

    def predict(self, observation, seed):
        return (Poses() if self.episodes <= 2 else super()).predict(observation, seed)


class Named(Waver):
    def __init__(self, name="default"):
        super().__init__()
        Path(f"built-{name}").touch()


class NamedByKeywords:
    predict = Waver.predict

    def __init__(self, **options):
        self._queries = 0
        Path(f"built-{options.get('name', 'default')}").touch()


class Lifter:
    """Raises the left gripper in bursts, as poses, and diverges after three queries."""

    actions, PERIOD = "ee", 20

    def __init__(self, height=0.04):
        self.height = height

    def reset(self):
        self._queries = 0

    def predict(self, observation, seed):
        self._queries += 1
        chunk = np.tile(observation.end_effectors, (50, 1))
        rise = np.cumsum(np.sin(np.pi * np.arange(50) / self.PERIOD) ** 2) * self.height / 25
        chunk[:, 1:3] += rise[:, None]
        return chunk if self._queries <= 3 else chunk * np.nan


class EverySeventh:
    def horizon(self, chunk):
        return len(chunk)

    def interrupt(self, context):
        return context.index == 7


class Brightness(EverySeventh):
    """Notes what its own camera shows, at queries and in between."""

    cameras = ("left_camera",)

    def horizon(self, chunk, context):
        context.note(at_query=context.observation.images["left_camera"].mean())
        return len(chunk)

    def interrupt(self, context):
        (image,) = context.observation.images.values()
        context.note(later=image.mean())
        return False


class Brief:
    """Turns a shoulder for three actions, and then ends the episode with a target that is out of reach."""

    cameras = ()

    def predict(self, observation, seed):
        return observation.state + np.outer([0.1, 0.2, 0.3] if observation.step == 0 else [99] * 3, np.eye(14)[0])


class Faster:
    """Tries to double the arm's speed, by editing what it is shown."""

    def horizon(self, chunk, context):
        plan = context.chosen.chunk
        plan[:25] = chunk[:25] = plan[1::2]
        return 25


class Sag(Disturbance):
    def __init__(self, radians=0.01):
        self.radians = radians

    def begin(self, seed):
        self.joint = seed % 6

    def executed(self, action, clock):
        if clock == 3:
            self.events.append({"tick": np.int64(clock), "by": np.array([self.radians])})
        action[self.joint] -= self.radians
        return action


class Spoilt(Disturbance):
    def executed(self, action, clock):
        return action * np.nan
