# flatnet as Eslami et al. (2020) trained it. Give --dataset_dir. It needs a GPU.
locate: false
augment: false
traced_share: 1
fixed_share: $10 / 11   # each image and its ten copies
peak_weight: 0
epochs: 30
batch_size: 10
steps_per_epoch: 546    # 5,456 images
val_interval: 1
learning_rate: 0.0001
optimizer:
  _target_: torch.optim.Adam
  params: $@network.parameters()
  lr: "@learning_rate"
  betas: [0.5, 0.999]
scheduler: {_target_: torch.optim.lr_scheduler.ConstantLR, optimizer: "@optimizer", factor: 1}

view_size: 256
network_def::in_channels: 3
network_def::branch_channels: [32, 64]
network_def::head_channels: [256, 128, 64]
decoding::subpixel: false
