name: put_object_cabinet
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.08508017659187317
  10: 0.08923467546701432
  25: 1.6762299498077482
  50: 3.284269915893674
