name: click_bell
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06594313867390156
  10: 0.06808153465390206
  25: 0.9122674241662025
  50: 1.597439929842949
