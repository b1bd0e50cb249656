bundle_root: /home/lab/runs/flatnet
dataset_dir: null
output_dir: out
spacing_mm: null
fps: null
sequence: false
textgrid: null
textgrid_offset_s: 0
area_model:
- 3.141592653589793
- 2
dicom: false
precision: int8
batch_size: 16
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')
locate: true
locator: null
landmarks: null
view_size: 48
scaling:
  _target_: vtbundle.transforms.ScaleViewsd
  by: max
  channels: '@network_def::in_channels'
network_def:
  _target_: vtbundle.networks.FlatNet
  out_channels: $len(landmark_names(@landmarks))
  in_channels: 1
  branch_channels:
  - 8
  - 8
  head_channels:
  - 32
  - 64
  - 64
decoding:
  _target_: vtbundle.transforms.LandmarkArgmaxd
  landmarks: '@landmarks'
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
  scaling: '@scaling'
  view_size: '@view_size'
  decoding: '@decoding'
  device: '@device'
  batch_size: '@batch_size'
postprocessing:
  _target_: Compose
  transforms:
  - _target_: vtbundle.transforms.DropOutsided
  - _target_: vtbundle.transforms.PointsToTracingd
pipeline:
  _target_: vtbundle.pipeline.Pipeline
  preprocessing: '@preprocessing'
  network: '@network_def'
  inferer: '@inferer'
  postprocessing: '@postprocessing'
  weights: $str(@bundle_root) + '/models/model.pt'
  device: '@device'
  bundle: $@_meta_::name + ' ' + @_meta_::version
dataset:
  _target_: vtbundle.datasets.ScanDataset
  inputs: '@dataset_dir'
  spacing_mm: '@spacing_mm'
  fps: '@fps'
  sequence: '@sequence'
handlers: []
evaluator:
  _target_: vtbundle.engines.TracingEvaluator
  pipeline: '@pipeline'
  dataset: '@dataset'
  output_dir: '@output_dir'
  val_handlers: '@handlers'
  analysis:
    _target_: vtbundle.results.Analysis
    textgrid: '@textgrid'
    offset_s: '@textgrid_offset_s'
    area_model: '@area_model'
    dicom: '@dicom'
run:
- $monai_bundle.infer()
inference: '@run'
