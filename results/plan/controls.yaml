episodes: 30
runs:
  - rule=matched disturbance=push,pose_noise
  - rule=shuffled disturbance=pose_noise
