task: [stack_bowls_two, put_bottles_dustbin, pick_dual_bottles, dump_bin_bigbin]
episodes: 30
disturbance: push
runs:
  - rule=fixed,pace latency.steps=0,5,10 latency.mode=wait,async
  - rule=fixed,pace latency.steps=0,5,10 latency.mode=async sampler=rtc
