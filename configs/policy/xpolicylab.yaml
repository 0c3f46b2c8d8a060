# XPolicyLab servers that you run. Each plays one episode at a time.
_target_: runners.kinds.policies.xpolicylab.XPolicyLabKind
url: ws://127.0.0.1:19000   # or a list, with one for each worker
checkpoint: null      # your name for what they serve; without one, no job is resumed
actions: joints       # joints or ee, as the server's action_type
history: null         # how many frames before a query it reads; null sends every frame
depth: false          # whether it reads depth
connect_timeout: 60
read_timeout: 300
