name: adjust_bottle
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.03972800187766552
  10: 0.05211433880031109
  25: 2.278728496050462
  50: 3.0333922393620014
