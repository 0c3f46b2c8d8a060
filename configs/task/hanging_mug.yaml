name: hanging_mug
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.07686097212135792
  10: 0.0790734902024269
  25: 1.8151176739484072
  50: 2.950065314769745
