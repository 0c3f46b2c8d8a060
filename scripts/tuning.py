"""The starter tasks on which the disturbances' strengths were chosen.

Fast stepping's strides were chosen on these, and on `place_empty_cup`, `place_can_basket`, `open_laptop` and
`turn_switch`. The stride for handling was then shortened on other scenes of seven of the fresh replays' tasks.
Its handling of light objects was chosen on `beat_block_hammer`, `place_bread_skillet` and `dump_bin_bigbin`.
"""

TUNING_TASKS = (
    "adjust_bottle",
    "click_alarmclock",
    "click_bell",
    "grab_roller",
    "handover_block",
    "move_playingcard_away",
    "place_a2b_right",
    "place_shoe",
    "press_stapler",
    "stack_blocks_two",
)
