name: open_laptop
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.03301585223525763
  10: 0.041029957681894304
  25: 0.05068378336727619
  50: 2.5399481263011694
