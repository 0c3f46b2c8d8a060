# Once during the approach, one of the task's objects is moved across the table.
_target_: envs.disturbances.push.Push
_label_: push
distance: 0.05   # metres
latest: 24       # the last tick at which it may come
