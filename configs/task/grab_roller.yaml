name: grab_roller
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.05881085265427828
  10: 0.06608646437525749
  25: 0.092282610014081
  50: 2.5833017826080322
