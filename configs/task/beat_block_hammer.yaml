name: beat_block_hammer
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.056458637304604056
  10: 0.05768903121352196
  25: 1.968670655041933
  50: 2.6388925313949585
