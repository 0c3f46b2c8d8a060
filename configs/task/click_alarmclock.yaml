name: click_alarmclock
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.08002730756998062
  10: 0.0843254953622818
  25: 0.871854305267334
  50: 2.578346073627472
