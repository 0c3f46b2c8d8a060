scenes:
  split: validation
episodes: 10
runs:
  - rule=fixed rule.horizon=5,10,25,50 disturbance=none,push,pose_noise
  - rule=surprise rule.horizon=10,25,50 disturbance=push
