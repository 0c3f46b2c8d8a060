name: fixed
horizon: 25
