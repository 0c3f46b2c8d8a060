name: place_bread_basket
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06734855845570564
  10: 0.08328874856233597
  25: 1.5103673324920237
  50: 3.103660438209772
