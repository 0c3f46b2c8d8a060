episodes: 30
runs:
  - rule=fixed rule.horizon=5,10,25,50 disturbance=none,push,pose_noise
  - rule=pace disturbance=none,push,pose_noise
