name: put_bottles_dustbin
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.03380577035713941
  10: 0.038442260958254336
  25: 0.06341666169464588
  50: 3.0237471708096564
