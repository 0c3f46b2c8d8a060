# Action Upcycling: lengthen a base horizon for as long as the motion stays steady.
_target_: runners.kinds.rules.upcycling.UpcyclingRule
base: 10
ratio: 1.5        # the mean horizon to aim for, over `base`
rollouts: 10      # episodes of the policy to calibrate on, in scenes that no evaluation uses
threshold: null   # null calibrates
