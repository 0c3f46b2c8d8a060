name: starter
demonstrations: 200
train_steps: 8000
seed: 0
