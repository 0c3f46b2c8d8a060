"""How long the paper's main table may take. docs/performance.md gives the sources of these assumptions."""

from __future__ import annotations

from statistics import fmean

from envs.catalog import STEP_LIMITS

EPISODES_A_RULE = 50 * 900
RULES = ((5, 0.488), (25, 0.578), (50, 0.534), (24.3, 0.642))  # published mean horizon and success
LIMIT_USED_BY_A_SUCCESS = 0.3
GPU_SECONDS_A_QUERY = 3 * 0.092 + 0.085  # three ray-traced frames and one inference, with no gain from overlap
SIMULATORS_A_GPU = 4


def main_table(seconds_an_action: float, seconds_a_reset: float) -> dict[str, dict[str, float]]:
    cpu = gpu = 0.0
    for horizon, success in RULES:
        steps = fmean(STEP_LIMITS.values()) * (success * LIMIT_USED_BY_A_SUCCESS + 1 - success)
        cpu += EPISODES_A_RULE * (seconds_a_reset + steps * seconds_an_action) / 3600
        gpu += EPISODES_A_RULE * steps / horizon * GPU_SECONDS_A_QUERY / 3600
    on_one_gpu = max(gpu, (cpu + gpu) / SIMULATORS_A_GPU)
    hours = {"cpu": cpu, "gpu": gpu, "on_8_gpus": on_one_gpu / 8, "on_64_gpus": on_one_gpu / 64}
    return {"projected_main_table_hours": {name: round(value, 1) for name, value in hours.items()}}
