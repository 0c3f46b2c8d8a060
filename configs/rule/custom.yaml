# Your own class. Options added as +rule.NAME=VALUE are passed to it.
_target_: null
name: null   # null is the class's name
