# An object slides to and fro until it is touched.
_target_: envs.disturbances.drift.Drift
_label_: drift
speed: 0.001   # metres a tick
