from envs.robotwin.quiet import muted
from envs.scenes import SEED_STRIDE


def reset(sim, task, seed=None, render=False):
    """Return an environment on `seed`, or on the first evaluation seed that is stable."""
    with muted():
        from envs.robotwin.adapter import RoboTwinEnv

        env = RoboTwinEnv(sim, task, render)
        for candidate in range(SEED_STRIDE, SEED_STRIDE + 30) if seed is None else [seed]:
            try:
                env.reset(candidate)
            except Exception as error:
                if type(error).__name__ != "UnStableError" or seed is not None:
                    raise
            else:
                env.seed = candidate
                return env
    raise AssertionError(f"no seed of {task} is stable")


def try_seed(sim, task, seed):
    with muted():
        from envs.expert.attempts import attempt

        return attempt(sim, task, seed, record=True)


def solve(sim, task):
    return next(found for seed in range(30) if not (found := try_seed(sim, task, seed)).skipped)
