"""Folders in the convention of RoboTwin's `deploy_policy.py`, each with one of the habits that real ones have."""

import textwrap

MODEL = '''
import json
from collections import deque

import numpy as np

QUEUE = []


class Model:
    """Its chunk depends on each frame of its window, and it keeps what each prediction saw."""

    def __init__(self, args):
        self.args, self.window, self.saw = args, deque(maxlen=args["window"]), []
        self.queue = []

    def update_obs(self, observation):
        self.window.append(observation)

    def get_action(self, observation=None):
        if observation is not None:
            self.window.append(observation)
        self.saw.append(list(self.window))
        states = np.array([frame["joint_action"]["vector"] for frame in self.window])
        move = 0.01 + 0.01 * np.sin(40 * states.sum() + np.arange(14)) + self.args["noise"] * np.random.rand(14)
        return (states[-1] + np.arange(1, self.args["length"] + 1)[:, None] * move).astype(np.float32)

    def next_actions(self, observation, count):
        if not self.queue:
            self.queue = list(self.get_action(observation))
        found, self.queue = self.queue[:count], self.queue[count:]
        return np.array(found)


class Act(Model):
    def __init__(self, args):
        super().__init__(args)
        self.t, self.query_frequency, self.temporal_agg = 0, args["length"], args.get("temporal_agg", False)

    def post_process(self, actions):
        return actions / 3

    def step(self, observation):
        if self.t % self.query_frequency == 0:
            self.all_actions = 3 * self.get_action(observation)[None]
        self.t += 1
        return self.post_process(self.all_actions[:, (self.t - 1) % self.query_frequency])


def get_model(usr_args):
    return globals()[usr_args.get("model", "Model")](usr_args)


def reset_model(model):
    QUEUE.clear()
    model.window.clear()
    model.saw, model.queue, model.t = [], [], 0


def eval(TASK_ENV, model, observation):
'''
FEED = """
    TASK_ENV.take_action(action)
    model.update_obs(TASK_ENV.get_obs())
"""
EVALS = {
    "doubling": "for action in model.get_action(observation):" + FEED,  # as DP
    "feeding": "if not model.window:\n    model.update_obs(observation)\nfor action in model.get_action():" + FEED,
    "reshaping": "actions = model.get_action(observation).ravel() + 0.001\nfor action in actions.reshape(-1, 14):"
    + FEED,
    "truncating": "for action in model.get_action(observation)[:4]:" + FEED,
    "popping": "TASK_ENV.take_action(model.next_actions(observation, 1)[0])",
    "slicing": "for action in model.next_actions(observation, 3):" + FEED,
    "act": "for action in model.step(observation):\n    TASK_ENV.take_action(action)",
    "converting": "for row in model.get_action(observation):\n    action = row.copy()\n"
    "    action[6] = row[6] < 1.03" + FEED,
    "looping": "while TASK_ENV.take_action_cnt < TASK_ENV.step_lim:\n"
    "    for action in model.get_action(TASK_ENV.get_obs()):\n        TASK_ENV.take_action(action)",
    "tidying": "for action in model.get_action(observation):\n    TASK_ENV.take_action(action)\n"
    "model.update_obs(TASK_ENV.get_obs())",
    "counting": "for action in model.get_action(observation) + 0.1 * model.t:\n    TASK_ENV.take_action(action)"
    "\nmodel.t += 1",
    "staging": "noise = np.random.default_rng().normal(0, 1e-4, 14)\n"  # which no seed reaches
    "for action in model.get_action(observation) + noise + 0.1 * (model.t > 1):\n    TASK_ENV.take_action(action)"
    "\nmodel.t += 1",
    "noting": "for row in model.get_action(observation):\n    open('log', 'a').write('.')\n"
    "    action = row + np.random.normal(0, 0.001, 14)" + FEED,
    "hoarding": "QUEUE.extend([] if QUEUE else Model(model.args).get_action(observation))\n"
    "actions = np.array([QUEUE.pop(0) for _ in range(3)])\nfor action in actions:" + FEED,
    "rounding": "actions = model.next_actions(observation, 3)\nactions[:, 6] = actions[:, 6].round()\n"
    "for action in actions:" + FEED,
    "swallowing": "for action in model.get_action(observation):\n    try:\n        TASK_ENV.take_action(action)\n"
    "    except:\n        pass",
    "insisting": "for action in model.get_action(observation):\n    try:\n        TASK_ENV.take_action(action)\n"
    "    finally:\n        model.update_obs(TASK_ENV.get_obs())",
    "padding": "for row in np.pad(model.get_action(observation), ((0, 0), (0, 10))):\n    action = row[:14]" + FEED,
    "stepping": "for _ in range(6):\n    action = model.next_actions(TASK_ENV.get_obs(), 1)[0]"
    "\n    TASK_ENV.take_action(action)",
    "trusting": "last = getattr(model, 'last', None) if model.t else observation['joint_action']['vector']\n"
    "for action in last + np.outer(np.arange(1, 7), np.full(14, 0.001)):\n"
    "    TASK_ENV.take_action(action)\n    model.last, model.t = action, 1",  # as X-VLA, less its pictures
    "sipping": "for _ in range(2):\n    TASK_ENV.take_action(model.next_actions(TASK_ENV.get_obs(), 1)[0])",
    "steering": "for row in model.get_action(observation):\n"
    "    action = (row + TASK_ENV.get_obs()['joint_action']['vector']) / 2" + FEED,
    "labelling": "assert (TASK_ENV.test_num, hasattr(TASK_ENV, 'stage')) == (0, False)\nTASK_ENV.note = 1\n"
    "for action in model.get_action(observation):" + FEED,
    "limiting": "try:\n    TASK_ENV.step_lim = 40\nexcept Exception:\n    pass\n"
    "for action in model.get_action(observation):" + FEED,
    "prying": "getattr(TASK_ENV, 'robot', None)",
    "exiting": "raise SystemExit(3)",
    "posing": """
model.get_action(observation)
now = observation["endpose"]
poses = np.tile([*now["left_endpose"], 1, *now["right_endpose"], 1], (3, 1))
poses[:, 2] += [0.01, 0.02, 0.03]
for pose in poses:
    TASK_ENV.take_action(pose, action_type="ee")
""",
}


def write_folder(root, habit, body=None):
    folder = root / "policy" / habit
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text("from .deploy_policy import *\n")
    (folder / "deploy_policy.py").write_text(MODEL + textwrap.indent(body or EVALS[habit], "    ") + "\n")
    model = "model: Act\n" if habit == "act" else ""
    (folder / "deploy_policy.yml").write_text(f"task_name: null\nwindow: 3\nlength: 6\nnoise: 0\n{model}")
    return folder
