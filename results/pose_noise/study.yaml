task: [place_empty_cup, place_burger_fries, adjust_bottle]
episodes: 30
disturbance: pose_noise
runs:
  - rule=fixed rule.horizon=5,25,50
  - rule=pace
