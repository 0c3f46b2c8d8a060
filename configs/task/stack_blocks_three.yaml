name: stack_blocks_three
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.0770334243774414
  10: 0.08456056416034699
  25: 0.09790788777172565
  50: 2.4008810818195343
