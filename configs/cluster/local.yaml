address: null           # null starts Ray here, on loopback; `auto` or HOST:PORT joins a cluster
gpus_per_worker: null   # null is 0.1 where simulators ray-trace or run cuRobo, and otherwise 0
