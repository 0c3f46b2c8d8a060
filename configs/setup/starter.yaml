# @package _global_
# RoboTwin's tasks on generated assets, for any CPU.
setup:
  name: starter
  episodes: 20
  sweep_episodes: 20
robotwin:
  source: runtime
  stepping: fast
  shader: default
  expert: cpu
limits:
  episode_seconds: 900
  calls_per_worker: 5000
