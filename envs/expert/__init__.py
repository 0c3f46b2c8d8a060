"""RoboTwin's own expert: running it on a seed, filming it, and the planner that it uses on a CPU."""
