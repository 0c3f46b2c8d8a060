episodes: 30
runs:
  - rule=matched disturbance=push
