name: blocks_ranking_rgb
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.07041632831096649
  10: 0.07652171701192856
  25: 0.10519589572504628
  50: 2.450768955051899
