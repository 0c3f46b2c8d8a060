name: stack_bowls_two
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06552783772349358
  10: 0.07206565886735916
  25: 2.4389842227101326
  50: 3.0140082389116287
