name: move_playingcard_away
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.08760733306407928
  10: 0.091009920835495
  25: 1.7953932236414403
  50: 4.083456877619028
