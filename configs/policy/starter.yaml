_target_: runners.kinds.policies.starter.StarterKind
demonstrations: 200
train_steps: 24000
seed: 0
