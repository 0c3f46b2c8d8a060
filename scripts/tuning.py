"""The starter tasks on which fast stepping's strides and the disturbances' strengths were chosen."""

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
