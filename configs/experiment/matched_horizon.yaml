runs:
  - rule=pace
  - rule=matched episodes=${setup.sweep_episodes}
