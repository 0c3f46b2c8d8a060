_target_: runners.kinds.rules.pace.PaceRule
threshold: null    # null calibrates, or takes the published one
percentile: 5      # ρ
min_distance: 10   # d_min
smoothing: true
space: null        # joint or cartesian; null is joint, unless the policy's actions are poses
max_horizon: null   # null is the whole chunk
idle_ratio: null   # see pace_active
floor: null        # see pace_floor
