name: rotate_qrcode
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.07391504049301148
  10: 0.07849397957324981
  25: 1.930233923427295
  50: 2.716444931924343
