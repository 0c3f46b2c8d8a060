# Run the sample with the least summed distance to the others.
_target_: pace.samplers.medoid.Medoid
_label_: medoid
samples: 20
