name: place_mouse_pad
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.08821884542703629
  10: 0.09023863077163696
  25: 2.255970999598503
  50: 3.025320027023554
