# Our control: execute until the arms have moved by α. It is AAC's motion floor alone, with no samples.
_target_: runners.kinds.rules.travel.TravelRule
motion_steps: 10   # α is how far the demonstrations typically move in this many actions
motion: null       # α itself, in radians; null calibrates
