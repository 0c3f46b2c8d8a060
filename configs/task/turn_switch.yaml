name: turn_switch
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 2.569394746387843e-05
  10: 2.569394746387843e-05
  25: 2.569394746387843e-05
  50: 1.6864592507481575
