name: dump_bin_bigbin
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.07783838957548142
  10: 0.08042549416422844
  25: 0.7470242604613304
  50: 2.9432368986308575
