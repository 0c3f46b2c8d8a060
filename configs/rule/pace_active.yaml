# PACE that ignores an arm slower than this share of the other.
defaults:
  - pace

idle_ratio: 0.1
