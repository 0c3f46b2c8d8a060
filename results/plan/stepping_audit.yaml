episodes: 20
runs:
  - robotwin.stepping=exact rule=fixed rule.horizon=10,25 disturbance=push
  - robotwin.stepping=exact rule=pace disturbance=push
  - robotwin.stepping=exact rule=fixed rule.horizon=10 disturbance=pose_noise
