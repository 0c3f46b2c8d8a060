# Our policy that sees: it estimates the objects from three pictures, drawn on the CPU.
_target_: runners.kinds.policies.camera.CameraKind
demonstrations: 200
perceiver_steps: 4000
train_steps: 16000   # of the flow network
seed: 0
