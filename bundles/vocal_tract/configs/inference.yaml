# python -m monai.bundle run inference --config_file bundles/vocal_tract/configs/inference.yaml \
#     --dataset_dir INPUTS --output_dir OUT
bundle_root: bundles/vocal_tract
dataset_dir: null    # a scan, a folder of scans, or a list of them
output_dir: out
spacing_mm: null     # a number or [x, y]; among several scans, only for those that record none
fps: null            # likewise
sequence: false      # take a folder's images as the frames of one clip
textgrid: null       # a TextGrid, or a folder with one of each scan's name
textgrid_offset_s: 0 # the TextGrid's time at the first frame
area_model: [3.141592653589793, 2]  # alpha and beta in alpha * (width / 2) ** beta
dicom: false         # also write the results as DICOM
precision: int8      # on a CPU; float32 is slower
batch_size: 32
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')

# The model, as in train.yaml.
view_size: 96
heatmap_sigma: 0.7
network_def:
  _target_: vtbundle.networks.PointNet
  out_channels: 192
  channels: [16, 32, 64, 96, 96]
  head_channels: 64
decoding:
  _target_: vtbundle.transforms.HeatmapArgmaxd
  sigma: "@heatmap_sigma"
refiner_def:
  _target_: vtbundle.networks.StripNet
  channels: 96
  dilations: [1, 1, 2, 1, 3, 1]

imports:
  - $import torch
  - $import vtbundle.cli.monai_bundle as monai_bundle

preprocessing:
  _target_: Compose
  transforms:
    - _target_: vtbundle.transforms.LoadSeriesd
    - _target_: vtbundle.transforms.MarkBlankFramesd
inferer:
  _target_: vtbundle.inferers.LocatingInferer
  view_size: "@view_size"
  decoding: "@decoding"
  device: "@device"
  batch_size: "@batch_size"
  min_confidence: 0.45
  sure_confidence: 0.7
  max_drift_mm: 7
  max_step_s: 0.0625
  looks: 8
refining:
  _target_: vtbundle.inferers.RefiningInferer
  device: "@device"
  batch_size: "@batch_size"
  max_step_s: 0.04
  still_mm: 4
postprocessing:
  _target_: Compose
  transforms:
    - {_target_: vtbundle.transforms.SteadyPointsd, skull: [0.25, 1.5], moving: [0.02, 0.7]}
    - {_target_: vtbundle.transforms.CloseContactsd, min_chance: [0.15, 0.25, 0.3, 0.4]}
    - {_target_: vtbundle.transforms.DropHiddend, window_s: 0.5}
    - {_target_: vtbundle.transforms.DropOutsided, margin: 0.005}
    - _target_: vtbundle.transforms.PointsToTracingd
    - _target_: vtbundle.transforms.UntangleContoursd
    - _target_: vtbundle.transforms.FlagDoubtfuld
      min_confidence: 0.75
      # These have no clear border in any scan.
      apart: {nasal_cavity: 0.55, trachea: 0.55, ANS: 0.4, PNS: 0.4, UT: 0.6, LT: 0.6}

pipeline:
  _target_: vtbundle.pipeline.Pipeline
  preprocessing: "@preprocessing"
  network: "@network_def"
  inferer: "@inferer"
  refiner: "@refiner_def"
  refining: "@refining"
  postprocessing: "@postprocessing"
  weights: $str(@bundle_root) + '/models/model.pt'
  device: "@device"
  precision: "@precision"
  bundle: $@_meta_::name + ' ' + @_meta_::version
dataset:
  _target_: vtbundle.datasets.ScanDataset
  inputs: "@dataset_dir"
  spacing_mm: "@spacing_mm"
  fps: "@fps"
  sequence: "@sequence"
handlers: []
evaluator:
  _target_: vtbundle.engines.TracingEvaluator
  pipeline: "@pipeline"
  dataset: "@dataset"
  output_dir: "@output_dir"
  val_handlers: "@handlers"
  analysis:
    _target_: vtbundle.results.Analysis
    textgrid: "@textgrid"
    offset_s: "@textgrid_offset_s"
    area_model: "@area_model"
    dicom: "@dicom"

run:
  - $monai_bundle.infer()
inference: "@run"
