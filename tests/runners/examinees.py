"""Policies that are sound in some unusual way, and policies that would be scored wrongly."""

import numpy as np

from pace_actions import JOINTS

REST = np.tile([0.0] * 6 + [1.0], 2)
GOAL = REST + np.array([0] * 7 + [0.5, 1.6, 1.2, -0.8, 0, 0.4, 0])
PATH = np.linspace(REST, GOAL, 121)


def after(index, length=50):
    return PATH[np.minimum(np.arange(index + 1, index + 1 + length), len(PATH) - 1)]


class Follower:
    def __init__(self, length=50):
        self.length = length

    def predict(self, observation, seed):
        return after(int(np.abs(PATH - observation.state).sum(axis=1).argmin()), self.length)


class Seeded(Follower):
    def predict(self, observation, seed):
        return super().predict(observation, seed) + np.random.default_rng(seed).normal(0, 0.02, (self.length, 14))


class Unseeded(Follower):
    noise = np.random.default_rng(0)

    def predict(self, observation, seed):
        return super().predict(observation, seed) + self.noise.normal(0, 0.02, (self.length, 14))


class Undecided(Unseeded):
    """Tosses a coin between two chunks, as a policy that may use either arm does."""

    def predict(self, observation, seed):
        return np.roll(after(0, self.length), 7 * self.noise.integers(2), axis=1)


class Still(Follower):
    def predict(self, observation, seed):
        return np.tile(observation.state, (self.length, 1))


class AtRest(Follower):
    def predict(self, observation, seed):
        return np.tile(REST, (self.length, 1))


class Blind(Follower):
    def predict(self, observation, seed):
        return after(0, self.length)


class Script(Follower):
    def predict(self, observation, seed):
        return after(observation.step, self.length)


class Thrashing(Follower):
    def reset(self, seed):
        self.noise = np.random.default_rng(seed)

    def predict(self, observation, seed):
        return REST + self.noise.normal(0, 0.1, (self.length, 14))


class Remembering(Follower):
    history = 3

    def predict(self, observation, seed):
        return super().predict(observation, seed) + 0.1 * (observation.state - observation.previous[0].state)


class Dazzled(Follower):
    """Reads only pictures, and makes little of them."""

    cameras = ("right_camera",)

    def predict(self, observation, seed):
        return REST + (after(0, self.length) - REST) * observation.images["right_camera"].mean() / 128


class Lifting(Follower):
    actions = "ee"

    def predict(self, observation, seed):
        return observation.end_effectors + np.outer(np.arange(1, self.length + 1), 0.002 * np.eye(16)[2])


class Clocked(Follower):
    def reset(self):
        self.clock = -self.length

    def predict(self, observation, seed):
        self.clock += self.length
        return after(self.clock, self.length)


class UnseededQueue(Unseeded):
    """As a server that predicts two chunks at once."""

    def reset(self):
        self.queue = []

    def predict(self, observation, seed):
        if not self.queue:
            actions = Follower(2 * self.length).predict(observation, seed)
            self.queue = np.split(actions + self.noise.normal(0, 0.001, actions.shape), 2)
        return self.queue.pop(0)


class LiftingQueue(Lifting):
    def reset(self):
        self.queue = []

    def predict(self, observation, seed):
        self.queue = self.queue or np.split(Lifting(2 * self.length).predict(observation, seed), 2)
        return self.queue.pop(0)


def less_state(chunk, observation):
    chunk[:, JOINTS.arm_columns] -= observation.state[JOINTS.arm_columns]
    return chunk


class Deltas(Follower):
    def predict(self, observation, seed):
        return less_state(super().predict(observation, seed), observation)


class UnseededDeltas(Unseeded):
    def predict(self, observation, seed):
        chunk = np.linspace(observation.state, GOAL, self.length + 10)[1 : self.length + 1]
        return less_state(chunk + self.noise.normal(0, 0.002, chunk.shape), observation)


class Flipped(Follower):
    def predict(self, observation, seed):
        chunk = super().predict(observation, seed)
        chunk[:, JOINTS.grippers] = 1 - 2 * chunk[:, JOINTS.grippers]
        return chunk


class Weak(Follower):
    """As an undertrained network: mostly the mean opening, and a little of the right answer."""

    def predict(self, observation, seed):
        return 0.9 * after(0, self.length) + 0.1 * super().predict(observation, seed)


class AnchoredQueue(Clocked):
    """Hands out the next part of one plan, added to wherever the arm is."""

    def predict(self, observation, seed):
        self.clock += self.length
        steps = np.arange(self.clock, self.clock + self.length + 1)
        offsets = np.sin(steps / self.length)
        return observation.state + np.outer(offsets[1:] - offsets[0], GOAL - REST) / 4


class IdleQueue(Clocked):
    """Its plan opens with more than a chunk of idling."""

    def predict(self, observation, seed):
        self.clock += self.length
        return (
            after(self.clock - 2 * self.length, self.length) if self.clock > self.length else AtRest.predict(self, 0, 0)
        )


class OneArmDeltas(Follower):
    def predict(self, observation, seed):
        chunk = less_state(super().predict(observation, seed), observation)
        chunk[:, 1] = observation.state[1]
        return chunk


class ZeroIsOpen(Follower):
    def predict(self, observation, seed):
        chunk = super().predict(observation, seed)
        chunk[:, JOINTS.grippers] = 0
        return chunk
