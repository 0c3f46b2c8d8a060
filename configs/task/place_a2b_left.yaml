name: place_a2b_left
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.0716640267521143
  10: 0.0874256119132042
  25: 2.7290175722446293
  50: 3.0531539162038825
