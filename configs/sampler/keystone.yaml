# KeyStone: run the medoid, or the larger group's if the samples fall into two.
_target_: pace.samplers.medoid.KeyStone
_label_: keystone
samples: 5
guard: 0.3
