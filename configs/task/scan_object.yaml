name: scan_object
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.06459294259548187
  10: 0.07186769843101501
  25: 0.13109509088099003
  50: 2.9293147488497198
