runs:
  - rule=pace rule.min_distance=5,10 rule.percentile=0,5,10,25
