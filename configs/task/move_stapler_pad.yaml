name: move_stapler_pad
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06868846528232098
  10: 0.07481295019388198
  25: 2.9421354541555047
  50: 3.1654858831316233
