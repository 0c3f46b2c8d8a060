# A constant horizon at the mean of the PACE job with these options.
defaults:
  - pace

name: matched
