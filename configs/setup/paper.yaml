# @package _global_
# The paper's protocol: official assets, ray-traced cameras, π0.5, and 3 seeds × 100 scenes × 3 repeats.
defaults:
  - override /policy: pi05

setup:
  name: paper
  episodes: 900
  sweep_episodes: 300
