name: place_phone_stand
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.08741726242005825
  10: 0.09046471267938613
  25: 2.573846257291734
  50: 3.103444491047412
