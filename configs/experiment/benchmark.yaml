# Whichever rule is named, on all the setup's tasks, under the conditions of the published baselines.
runs:
  - disturbance=none,push,pose_noise episodes=30
