name: move_can_pot
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06790223382413388
  10: 0.07142990231513976
  25: 1.667203774675727
  50: 3.2898352220654488
