name: place_shoe
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.05662759430706501
  10: 0.062090981379151346
  25: 2.3955207532271743
  50: 3.310025243088603
