task: [stack_bowls_two, put_bottles_dustbin, pick_dual_bottles, dump_bin_bigbin]
episodes: 30
disturbance: pose_noise
runs:
  - rule=pace rule.space=joint,cartesian rule.smoothing=true,false
  - rule=pace rule.min_distance=5,10 rule.percentile=0,5,10,25
