task: [place_empty_cup, place_burger_fries, adjust_bottle]
episodes: 30
disturbance: push
runs:
  - rule=fixed rule.horizon=2,5,10,15,20,25,30,40,50
