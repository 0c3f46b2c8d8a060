task: [place_empty_cup, place_burger_fries, adjust_bottle, move_playingcard_away, place_shoe, click_alarmclock]
episodes: 100
disturbance: push
runs:
  - rule=pace,aac,chunktrust,gripper,shuffled
  - rule=fixed rule.horizon=10 sampler=plain,bid
