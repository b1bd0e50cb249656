bundle_root: /home/lab/runs/semantic_edge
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
view_size: 84
scaling:
  _target_: vtbundle.transforms.ScaleViewsd
  by: mean
  to: 40
network_def:
  _target_: vtbundle.networks.EdgeNet
  out_channels: 14
  lrn: true
decoding:
  _target_: vtbundle.transforms.TraceEdgesd
  threshold: 0.1
  jump: true
imports:
- $import torch
- $import vtbundle.cli.monai_bundle as monai_bundle
- $from vtbundle.tracer import load_locator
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
  - _target_: vtbundle.transforms.UntangleContoursd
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
