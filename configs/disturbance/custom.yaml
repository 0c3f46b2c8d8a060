# Your own class. Options added as +disturbance.NAME=VALUE are passed to it.
_target_: null
name: null   # null is the class's name
_ignore_: []   # options that cannot change an outcome, such as a folder for logs
