name: press_stapler
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.07253827713429928
  10: 0.07665747329592705
  25: 0.08372541330754757
  50: 2.7779178731143475
