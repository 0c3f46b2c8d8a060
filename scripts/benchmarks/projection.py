"""How long the paper's main table may take. This is arithmetic, and assumes:

- exact stepping and resets at the measured costs, though the official meshes may cost more;
- 92 ms for a ray-traced frame, as the Faster-RoboTwin project reports, and 85 ms for an inference, from ChunkTrust's
  episode logs;
- no gain from batching or from overlapping work on a GPU, which errs long;
- the paper's success rates and mean horizons, with a failure running to the step limit;
- the authors' scene list, and checkpoints already on disk.
"""

from __future__ import annotations

from statistics import fmean

from envs.catalog import STEP_LIMITS
from records.sequential import next_stop

TASKS, EPISODES = 50, 900
RULES = ((5, 0.488), (25, 0.578), (50, 0.534), (24.3, 0.642))  # published mean horizon and success
LIMIT_USED_BY_A_SUCCESS = 0.3
GPU_SECONDS_A_QUERY = 3 * 0.092 + 0.085  # three ray-traced frames and one inference, with no gain from overlap
SIMULATORS_A_GPU = 4
ROUNDS_TO_A_VERDICT = (5, 25, 10, 25)  # for each of RULES: the medians of scripts/stopping_simulation.py
LOAD_SECONDS = 60  # for one checkpoint of 12.4 GB, at about 200 MB/s


def main_table(seconds_an_action: float, seconds_a_reset: float) -> dict[str, dict[str, float]]:
    rounds = batches = 0
    while rounds < max(ROUNDS_TO_A_VERDICT):
        rounds, batches = next_stop(rounds, EPISODES), batches + 1
    return {
        "projected_main_table_hours": _hours((EPISODES,) * len(RULES), 1, seconds_an_action, seconds_a_reset),
        "projected_verdict_hours": _hours(ROUNDS_TO_A_VERDICT, batches, seconds_an_action, seconds_a_reset),
    }


def _hours(rounds: tuple[int, ...], batches: int, seconds_an_action: float, seconds_a_reset: float) -> dict[str, float]:
    """Each batch loads every task's checkpoint once, while that GPU's simulators wait."""
    cpu = gpu = 0.0
    for (horizon, success), episodes in zip(RULES, rounds, strict=True):
        steps = fmean(STEP_LIMITS.values()) * (success * LIMIT_USED_BY_A_SUCCESS + 1 - success)
        cpu += TASKS * episodes * (seconds_a_reset + steps * seconds_an_action) / 3600
        gpu += TASKS * episodes * steps / horizon * GPU_SECONDS_A_QUERY / 3600
    loading = batches * TASKS * LOAD_SECONDS / 3600
    on_one_gpu = max(gpu, (cpu + gpu) / SIMULATORS_A_GPU) + loading
    hours = {
        "cpu": cpu,
        "gpu": gpu + loading,
        "loading": loading,
        "on_8_gpus": on_one_gpu / 8,
        "on_64_gpus": on_one_gpu / 64,
    }
    return {name: round(value, 1) for name, value in hours.items()}
