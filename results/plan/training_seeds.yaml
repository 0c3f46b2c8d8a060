task: [stack_bowls_two, put_bottles_dustbin, pick_dual_bottles, dump_bin_bigbin, place_a2b_right, grab_roller]
episodes: 30
disturbance: push
runs:
  - rule=fixed rule.horizon=5,10,25,50 policy.seed=1,2
  - rule=pace policy.seed=1,2
