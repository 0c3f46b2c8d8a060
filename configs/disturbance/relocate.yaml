# Once, an object is moved across the table as a gripper nears it.
_target_: envs.disturbances.relocate.Relocate
_label_: relocate
distance: 0.06   # metres
radius: 0.18     # metres from the gripper to the object's middle
