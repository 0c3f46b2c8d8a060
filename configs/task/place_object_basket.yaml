name: place_object_basket
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.047370580316055566
  10: 0.06408878285437823
  25: 0.09622968547046185
  50: 3.14625259116292
