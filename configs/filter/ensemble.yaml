name: ensemble
decay: 0.01
