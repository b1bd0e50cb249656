# Go on from the bundle's own weights with a lab's tracings. Give --dataset_dir too.
initial_weights: $str(@bundle_root) + '/models/model.pt'
epochs: 4
steps_per_epoch: 64
learning_rate: 0.0007
traced_share: 0.5
simulated_scans: 600
validation_scans: 50
