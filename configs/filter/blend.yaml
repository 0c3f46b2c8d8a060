name: blend
steps: 10
