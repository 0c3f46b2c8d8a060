name: pick_diverse_bottles
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.03932149093598127
  10: 0.04901508986949921
  25: 0.20998960675206035
  50: 2.4630858059972525
