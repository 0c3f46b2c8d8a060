task: [place_empty_cup, place_burger_fries, adjust_bottle]
episodes: 30
disturbance: push
runs:
  - rule=fixed rule.horizon=1,2,3,5,8,10,15,20,25,30,40,50
