name: place_bread_skillet
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06197077464312315
  10: 0.07026260420680046
  25: 0.1038161925971508
  50: 2.8929176200181246
