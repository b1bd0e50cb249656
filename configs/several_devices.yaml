# torchrun --standalone --nproc_per_node N -m monai.bundle run training --config_file "[TRAIN,THIS]"
# Each process draws its own batches, so a step sees N times batch_size images.
device: $vtbundle.training.join_processes()
train::trainer::network: $vtbundle.training.across_processes(@network)
log_dir: $str(@output_dir) + '/tensorboard/' + str(vtbundle.training.rank())
patience: 1000000  # One process must not stop early without the others.
initialize:
  - $@device
  - $monai.utils.set_determinism(@seed + vtbundle.training.rank())
