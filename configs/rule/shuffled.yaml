# Horizons drawn at random from those of the PACE job with these options.
defaults:
  - pace

name: shuffled
