# Each line is a sweep, as it would be typed. Tasks are all of the setup's, unless task= names some.
runs:
  - rule=fixed rule.horizon=5,25,50
  - rule=pace
