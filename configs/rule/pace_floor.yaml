# PACE calibrated without scores under this share of the 90th percentile: the filter-ringing mode.
defaults:
  - pace

floor: 0.05
