name: place_empty_cup
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 1.048950980475638e-05
  10: 0.06269086375832558
  25: 0.07788722217082977
  50: 2.2859724906738847
