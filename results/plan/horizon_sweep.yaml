task: [stack_bowls_two, put_bottles_dustbin]
episodes: 30
disturbance: pose_noise
runs:
  - rule=fixed rule.horizon=range(1,51)
