episodes: 30
disturbance: push
runs:
  - rule=aac,travel,chunktrust,upcycling,dvac,surprise
  - rule=fixed rule.horizon=10 sampler=medoid
