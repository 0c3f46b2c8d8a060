"""Plan jobs, roll out their episodes and schedule them on Ray. Start at `sweep`."""
