name: place_container_plate
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.07088355310261249
  10: 0.07670389711856843
  25: 1.5767909083515406
  50: 3.062478406354785
