name: place_dual_shoes
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.04978890940546989
  10: 0.05907012969255447
  25: 0.08235304057598114
  50: 2.9714712873101234
