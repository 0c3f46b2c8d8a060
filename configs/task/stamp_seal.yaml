name: stamp_seal
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.058621329814195634
  10: 0.06763862892985344
  25: 1.895461907319259
  50: 3.0888981292955577
