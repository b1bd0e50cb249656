# Finds the head for semantic_edge and flatnet. Their trained runs rely on its very poses, so
# neither these settings nor its weights may change.
bundle_root: bundles/common/locator
precision: int8
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')

imports:
  - $import torch

pipeline:
  _target_: vtbundle.pipeline.Pipeline
  preprocessing: null
  network: {_target_: vtbundle.networks.PointNet, out_channels: 192}
  inferer:
    _target_: vtbundle.inferers.LocatingInferer
    view_size: 96
    decoding: {_target_: vtbundle.transforms.HeatmapArgmaxd, sigma: 0.7}
    device: "@device"
  postprocessing: null
  weights: $str(@bundle_root) + '/models/model.pt'
  device: "@device"
  precision: "@precision"
  bundle: $@_meta_::name + ' ' + @_meta_::version
