name: place_a2b_right
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.07724008113145829
  10: 0.08837330862879753
  25: 2.723938260693103
  50: 3.046262066345662
