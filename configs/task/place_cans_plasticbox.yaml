name: place_cans_plasticbox
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.013178248645272107
  10: 0.020484601496718827
  25: 0.07578067295253277
  50: 3.1676189228892326
