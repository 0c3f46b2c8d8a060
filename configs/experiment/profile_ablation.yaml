runs:
  - rule=pace rule.space=joint,cartesian rule.smoothing=true,false
