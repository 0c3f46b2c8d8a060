name: move_pillbottle_pad
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06305345557630063
  10: 0.07150301039218902
  25: 2.105679858577787
  50: 2.7430719286203384
