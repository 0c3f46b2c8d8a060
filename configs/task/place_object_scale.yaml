name: place_object_scale
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.08588486164808273
  10: 0.08989845216274261
  25: 1.9012513905763626
  50: 3.3960239812731743
