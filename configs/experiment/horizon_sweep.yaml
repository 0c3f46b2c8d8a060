runs:
  - rule=fixed rule.horizon=range(1,51) episodes=${setup.sweep_episodes}
  - rule=pace
