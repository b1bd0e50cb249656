# semantic_edge as Somandepalli et al. (2017) trained it. Give --dataset_dir. It needs a GPU.
locate: false
augment: false
traced_share: 1
epochs: 20
batch_size: 250
steps_per_epoch: 308    # 77,000 images
val_interval: 1
learning_rate: 1
optimizer:              # with the constants that Keras has
  _target_: torch.optim.Adadelta
  params: $@network.parameters()
  lr: "@learning_rate"
  rho: 0.95
  eps: 1.0e-8
scheduler: {_target_: torch.optim.lr_scheduler.ConstantLR, optimizer: "@optimizer", factor: 1}
