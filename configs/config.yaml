defaults:
  - _self_
  - task: place_shoe
  - rule: pace
  - sampler: plain
  - filter: none
  - disturbance: none
  - policy: starter
  - until: done
  - cluster: local
  - setup: starter
  - experiment: null

episodes: ${setup.episodes}
workers: null        # simulators; null fits the machines, and 0 runs in this process
results_dir: runs
reuse: []            # a folder, or a list of them, whose episodes are not run again
cache_dir: null      # null is ~/.cache/pace-bench
dry_run: false
video: none          # none, failures or all
save_chunks: false   # true, or how many of a job's first episodes

latency:
  steps: 0           # actions that a query takes
  mode: async        # async runs the old plan meanwhile, and wait holds the arm

robotwin:
  root: null         # an official checkout, or any folder that holds assets/
  source: auto       # auto, checkout or runtime
  task_config: demo_clean
  instruction_type: unseen
  stepping: exact    # exact, fast or upstream
  shader: rt         # rt, default or cpu
  picture_size: null # with shader=cpu, [width,height] in place of the task config's
  expert: curobo     # curobo or cpu

scenes:
  split: test        # or validation, to tune on
  file: null         # the authors' expert_scenes.json, in place of screening
  max_skips: 100     # seeds skipped in a row before screening gives up

calibration:
  demos: null        # demonstrations: a folder for each task, or a single task's own
  file: null         # written by `python -m pace calibrate --out`
  key: null          # this and the rest say how to read demos, as the options of `python -m pace calibrate` do
  arms: null
  task: null
  allow_jumps: false
  all_folders: false

limits:
  retries: 3
  episode_seconds: 3600     # a worker that takes longer counts as hung
  start_seconds: 900        # for a worker or server to find room and start
  check_seconds: 180        # for a card to render one observation
  leak_mb: 3000             # growth at which a worker is replaced
  calls_per_worker: 200     # the bound on GPU memory that leaks unseen
