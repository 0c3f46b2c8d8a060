name: handover_mic
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.008924012584611774
  10: 0.010801747906953096
  25: 0.090416194871068
  50: 2.857408955693245
