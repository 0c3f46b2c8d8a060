episodes: 30
runs:
  - rule=fixed rule.horizon=5,25,50
  - rule=fixed rule.horizon=5,10,25,50 disturbance=push
  - rule=pace disturbance=none,push
  - rule=pace task=place_shoe episodes=900
