name: handover_block
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.008204944897443056
  10: 0.008937861304730177
  25: 0.13800697750411928
  50: 2.828336508013308
