# MONAI's U-Net in place of vocal_tract's own network. For another network, change the backbone:
# it takes 32 channels, and gives `features` channels on the same grid of 24 x 24.
network_def:
  _target_: vtbundle.networks.PointAdapter
  features: 64
  backbone:
    _target_: monai.networks.nets.UNet
    spatial_dims: 2
    in_channels: 32
    out_channels: 64
    channels: [48, 64, 96, 128]
    strides: [2, 2, 2]
    num_res_units: 2
    norm: batch
    act: relu
