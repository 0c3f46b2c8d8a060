name: pick_dual_bottles
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.03539563268423081
  10: 0.04162549152970314
  25: 0.1983699833508581
  50: 2.492915876209736
