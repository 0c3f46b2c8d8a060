name: blocks_ranking_size
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06944850496947766
  10: 0.07820204272866249
  25: 0.10724589521123562
  50: 2.470554313622415
