name: place_object_stand
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.08542752265930176
  10: 0.08903764933347702
  25: 1.9598661921918392
  50: 2.8208440467715263
