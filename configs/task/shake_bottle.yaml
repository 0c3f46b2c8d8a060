name: shake_bottle
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.05544828812708147
  10: 2.330069638043642
  25: 2.709180030040443
  50: 3.7667932773774737
