# Our control: a long horizon, interrupted when an object that is not in a gripper has moved by `distance` metres.
_target_: pace.rivals.surprise.Surprise
_label_: surprise
horizon: 25
distance: 0.015
