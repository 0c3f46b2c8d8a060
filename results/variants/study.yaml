task: [place_empty_cup, place_burger_fries]
episodes: 30
disturbance: push
runs:
  - rule=pace rule.space=joint,cartesian rule.smoothing=true,false
  - rule=pace rule.min_distance=5,10 rule.percentile=0,5,10,25
