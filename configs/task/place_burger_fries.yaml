name: place_burger_fries
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.08267046585679054
  10: 0.08454703167080879
  25: 2.542479556053877
  50: 3.0239947382360697
