name: lift_pot
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 1.048950980475638e-05
  10: 1.048950980475638e-05
  25: 0.04523782432079315
  50: 1.985217628069222
