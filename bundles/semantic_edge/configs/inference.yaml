# python -m monai.bundle run inference --config_file bundles/semantic_edge/configs/inference.yaml \
#     --dataset_dir INPUTS --output_dir OUT
bundle_root: bundles/semantic_edge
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
view_size: 84
scaling: {_target_: vtbundle.transforms.ScaleViewsd, by: mean, to: 40}
network_def: {_target_: vtbundle.networks.EdgeNet, out_channels: 14, lrn: true}
decoding: {_target_: vtbundle.transforms.TraceEdgesd, threshold: 0.1, jump: true}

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
    - _target_: vtbundle.transforms.UntangleContoursd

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
