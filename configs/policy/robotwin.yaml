# A folder with RoboTwin's deploy_policy.py, run as it is.
_target_: runners.kinds.policies.robotwin.RoboTwinKind
folder: null          # such as policy/DP, here or in robotwin.root
args: {}              # +policy.args.NAME=VALUE replaces a value of its deploy_policy.yml, as its eval.sh would
checkpoint: null      # the file or folder that it loads, or a list. null is every file in its folder or in its args
name: null            # null is the folder's name
actions: joints       # or ee
history: null         # frames before a query that it reads. null is all of them, or a bundled policy's window
steps: null           # for an eval that runs only so many actions of each chunk
own_schedule: false   # true leaves it to decide when to predict, with no rule
