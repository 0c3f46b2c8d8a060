defaults:
  - local

address: auto
