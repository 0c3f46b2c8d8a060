task: [place_empty_cup, place_burger_fries, adjust_bottle]
episodes: 30
disturbance: push
runs:
  - rule=fixed rule.horizon=5,25,50 policy.seed=1,2
  - rule=pace policy.seed=1,2
