name: stack_blocks_two
published_thresholds:  # by percentile, from PACE's authors (github.com/niejunnan25/PACE, MIT)
  5: 0.07533704601228237
  10: 0.0795437626540661
  25: 1.721929257037118
  50: 2.3754469737177715
