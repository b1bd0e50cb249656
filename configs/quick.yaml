# About a minute of training on two cores, to try a set-up or a data folder.
epochs: 2
steps_per_epoch: 64
simulated_scans: 500
validation_scans: 100
