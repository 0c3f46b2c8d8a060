name: place_can_basket
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06317867607576773
  10: 0.0695253849029541
  25: 0.08679598924936727
  50: 2.9051478765904903
