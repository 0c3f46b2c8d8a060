name: stack_bowls_three
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06029157787561417
  10: 0.07114017605781556
  25: 0.08835231259581633
  50: 3.047613762319088
