# LeRobot checkpoints, on servers that the sweep starts, shares and stops.
_target_: runners.kinds.policies.lerobot.LeRobotKind
checkpoints: null    # a folder or a Hugging Face id
python: ${oc.env:LEROBOT_PYTHON,null}   # the interpreter of LeRobot's environment
camera_names: null   # from the checkpoint's to RoboTwin's, as in {top:head_camera,camera2:null}
actions: joints      # or ee, for RoboTwin's 16 end-effector numbers
servers: null        # null is one per GPU, or one without any
gpu_share: null      # of a GPU, for each server; 0 runs on the CPU, and null is 0.6 if this machine has a GPU
read_timeout: 300
