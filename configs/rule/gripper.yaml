# Look again when a gripper has moved by `travel` and then moves less than `rest` an action.
name: gripper
travel: 0.1
rest: 0.01
max_horizon: 50
