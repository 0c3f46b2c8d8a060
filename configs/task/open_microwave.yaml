name: open_microwave
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.022807278018444777
  10: 0.025136904045939445
  25: 0.03318396210670471
  50: 0.39409174770116806
