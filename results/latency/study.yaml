task: [place_empty_cup, place_burger_fries, adjust_bottle, move_playingcard_away]
episodes: 30
disturbance: push
runs:
  - rule=fixed,pace latency.steps=0,5,10 latency.mode=wait,async
  - rule=fixed,pace latency.steps=0,5,10 latency.mode=async sampler=rtc
  - rule=fixed,pace sampler=rtc task=place_shoe,click_alarmclock  # so that the rivals' table keeps all six tasks
