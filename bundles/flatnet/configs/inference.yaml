# python -m monai.bundle run inference --config_file bundles/flatnet/configs/inference.yaml \
#     --dataset_dir INPUTS --output_dir OUT
bundle_root: bundles/flatnet
dataset_dir: null    # a scan, a folder of scans, or a list of them
output_dir: out
spacing_mm: null     # a number or [x, y]; among several scans, only for those that record none
fps: null            # likewise
sequence: false      # take a folder's images as the frames of one clip
textgrid: null       # a TextGrid, or a folder with one of each scan's name
textgrid_offset_s: 0 # the TextGrid's time at the first frame
area_model: [3.141592653589793, 2]  # alpha and beta in alpha * (width / 2) ** beta
dicom: false         # also write the results as DICOM
precision: int8      # of the locator, on a CPU; float32 is slower
batch_size: 16
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')

# The model, as in train.yaml.
locate: true                    # false shows the network the whole frame, as in the paper
locator: null                   # the bundle that finds the head; null is common/locator
landmarks: null                 # such as [VT, TT]; null is all 21
view_size: 48
scaling: {_target_: vtbundle.transforms.ScaleViewsd, by: max, channels: "@network_def::in_channels"}
network_def:
  _target_: vtbundle.networks.FlatNet
  out_channels: $len(landmark_names(@landmarks))
  in_channels: 1
  branch_channels: [8, 8]
  head_channels: [32, 64, 64]
decoding:
  _target_: vtbundle.transforms.LandmarkArgmaxd
  landmarks: "@landmarks"
  subpixel: true
  min_peak: 0.05

imports:
  - $import torch
  - $import vtbundle.cli.monai_bundle as monai_bundle
  - $from vtbundle.tracer import load_locator
  - $from vtbundle.transforms.landmarks import landmark_names

preprocessing:
  _target_: Compose
  transforms:
    - _target_: vtbundle.transforms.LoadSeriesd
    - _target_: vtbundle.transforms.MarkBlankFramesd
inferer:
  _target_: vtbundle.inferers.ViewInferer
  locator: $load_locator(@locator, @device, @precision) if @locate else None
  scaling: "@scaling"
  view_size: "@view_size"
  decoding: "@decoding"
  device: "@device"
  batch_size: "@batch_size"
postprocessing:
  _target_: Compose
  transforms:
    - _target_: vtbundle.transforms.DropOutsided
    - _target_: vtbundle.transforms.PointsToTracingd

pipeline:
  _target_: vtbundle.pipeline.Pipeline
  preprocessing: "@preprocessing"
  network: "@network_def"
  inferer: "@inferer"
  postprocessing: "@postprocessing"
  weights: $str(@bundle_root) + '/models/model.pt'
  device: "@device"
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
