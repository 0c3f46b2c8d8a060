name: place_fan
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.04218778666108847
  10: 0.07250820994377136
  25: 1.5910613806918263
  50: 2.466467784717679
