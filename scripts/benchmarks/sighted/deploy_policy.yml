window: 1   # frames that a chunk depends on
length: 25
