# python -m monai.bundle run training --config_file bundles/vocal_tract/configs/train.yaml
# Any key here can be overridden, as --epochs 5 or --network_def::head_channels 96.
bundle_root: bundles/vocal_tract
output_dir: runs/vocal_tract    # becomes a bundle; an unfinished run in it is resumed
dataset_dir: null               # scans with tracings; null trains on simulated scans alone
validation_speakers: null       # null holds back every fifth speaker; [] holds back none
left_out_speakers: []           # used for neither training nor validation
traced_share: 0.35              # of each batch, when there are traced scans
witness: $vtbundle.Tracer() if @dataset_dir else None  # checks where the labels lie
initial_weights: null           # a model.pt; the refiner.pt beside it is taken too
first_learns: true              # false trains the second stage alone

epochs: 60
steps_per_epoch: 128
batch_size: 32
learning_rate: 0.004
val_interval: 1
patience: 30                    # validations without a better score before stopping early
seed: 0
simulated_scans: $min(16000, 1000 * @epochs)
validation_scans: 300
cache_dir: ~/.cache/vtbundle
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')
amp: $torch.device(@device).type == 'cuda'
bfloat16: $has_bfloat16(@device)  # on a CPU
workers: $8 if @amp else 0      # on a CPU, every core is needed for the network

# The model: network_def finds the points, and refiner_def moves them onto the edges and tells
# what touches. A run copies these five keys into its own inference.yaml.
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
  - $import operator
  - $import torch
  - $import vtbundle
  - $from vtbundle.training import has_bfloat16
  - $import vtbundle.cli.monai_bundle as monai_bundle
  - $from vtbundle.networks import place_network

stages:
  _target_: vtbundle.networks.TwoStages
  first: "@network_def"
  second: "@refiner_def"
  decoding: "@decoding"
  first_learns: "@first_learns"
network: $place_network(@stages, @device)
second_inputs: [detail, to_detail, to_head, unwarp]
loss:
  _target_: vtbundle.losses.PointLoss
  steady: 1.0
both_losses:
  _target_: vtbundle.training.TwoStageLoss
  first: $@loss if @first_learns else None
optimizer:
  _target_: vtbundle.training.ConvMuon
  network: "@network"
  lr: "@learning_rate"
scheduler:
  _target_: vtbundle.training.WarmupDecay
  optimizer: "@optimizer"
  steps: $@epochs * @steps_per_epoch
traced:
  _target_: vtbundle.datasets.TracedScans
  dataset_dir: "@dataset_dir"
  validation_speakers: "@validation_speakers"
  left_out_speakers: "@left_out_speakers"
  witness: "@witness"
heatmaps:
  _target_: vtbundle.transforms.GaussianHeatmapd
  size: $@view_size // 4
  sigma: "@heatmap_sigma"
log_dir: $str(@output_dir) + '/tensorboard'

train:
  preprocessing:
    _target_: Compose
    transforms:
      - {_target_: CopyItemsd, keys: pose, names: head_pose}
      - {_target_: vtbundle.transforms.RandOutOfViewd, prob: 0.22}
      - {_target_: vtbundle.transforms.RandOutOfViewd, prob: 0.1}  # a tight crop cuts two sides
      - {_target_: vtbundle.transforms.RandBorderd, prob: 0.08}
      - {_target_: vtbundle.transforms.RandMarksd, prob: 0.08}
      - _target_: OneOf
        weights: [0.78, 0.15, 0.07]
        transforms:
          - _target_: Compose  # a located head, as when tracing
            transforms:
              - {_target_: vtbundle.transforms.RandRotateViewd, degrees: 12}
              - {_target_: vtbundle.transforms.RandZoomViewd, min_zoom: 0.92, max_zoom: 1.08, stretch: 0.035}
              - {_target_: vtbundle.transforms.RandShiftViewd, share: 0.05}
          - _target_: Compose  # a head that is still to be located
            transforms:
              - {_target_: vtbundle.transforms.RandRotateViewd, degrees: 45}
              - {_target_: vtbundle.transforms.RandZoomViewd, min_zoom: 0.55, max_zoom: 1.2, stretch: 0.035}
              - {_target_: vtbundle.transforms.RandShiftViewd, share: 0.25}
          - _target_: Compose  # no upright vocal tract
            transforms:
              - {_target_: vtbundle.transforms.RandAbsentd}
              - {_target_: vtbundle.transforms.RandRotateViewd, degrees: 25}
              - {_target_: vtbundle.transforms.RandZoomViewd, min_zoom: 0.65, max_zoom: 1.2}
      - {_target_: vtbundle.transforms.SampleStagesd, size: "@view_size", warp: 0.02, jitter: 0.04}
  batch_transforms:
    _target_: Compose
    transforms:
      - {_target_: vtbundle.transforms.RandShadingd, strength: 0.5, prob: 0.7}
      - {_target_: vtbundle.transforms.RandContrastd, strength: 0.4, prob: 0.7}
      - {_target_: vtbundle.transforms.RandBlurd, strength: 1.0, prob: 0.3}
      - {_target_: vtbundle.transforms.RandNoised, strength: 0.25, prob: 0.5}
      - "@heatmaps"
  dataset:
    _target_: vtbundle.datasets.TrainingSet
    simulated:
      _target_: vtbundle.datasets.SimulatedScans
      count: "@simulated_scans"
      seed: 0
      cache_dir: "@cache_dir"
    traced: "@traced"
    traced_share: "@traced_share"
    length: $@steps_per_epoch * @batch_size
    transform: "@train::preprocessing"
    pairs: true
  dataloader:
    _target_: DataLoader
    dataset: "@train::dataset"
    batch_size: "@batch_size"
    num_workers: "@workers"
    collate_fn: $torch.utils.data.default_collate
  inferer:
    _target_: vtbundle.training.AutocastInferer
    bfloat16: "@bfloat16"
  handlers:
    - {_target_: vtbundle.handlers.StopOnNan}
    - {_target_: vtbundle.handlers.Throughput}
    - {_target_: LrScheduleHandler, lr_scheduler: "@scheduler", epoch_level: false, print_lr: false}
    - {_target_: StatsHandler, name: vtbundle.training, iteration_log: false}
    - {_target_: TensorBoardStatsHandler, log_dir: "@log_dir", iteration_log: false}
    - {_target_: ValidationHandler, validator: "@validate::evaluator", interval: "@val_interval"}
    - _target_: vtbundle.handlers.RunCheckpoint
      output_dir: "@output_dir"
      scheduler: "@scheduler"
      validator: "@validate::evaluator"
      initial_weights: "@initial_weights"
  trainer:
    _target_: SupervisedTrainer
    device: "@device"
    max_epochs: "@epochs"
    train_data_loader: "@train::dataloader"
    prepare_batch:
      _target_: vtbundle.training.TransformBatch
      transform: "@train::batch_transforms"
      more_inputs: "@second_inputs"
    network: "@network"
    optimizer: "@optimizer"
    loss_function: "@both_losses"
    inferer: "@train::inferer"
    train_handlers: "@train::handlers"
    amp: "@amp"
    decollate: false
    optim_set_to_none: true

validate:
  preprocessing:
    _target_: Compose
    transforms:
      - {_target_: CopyItemsd, keys: pose, names: head_pose}
      - {_target_: vtbundle.transforms.SampleStagesd, size: "@view_size"}
  dataset:
    _target_: vtbundle.datasets.ValidationSet
    simulated:
      _target_: vtbundle.datasets.SimulatedScans
      count: "@validation_scans"
      seed: 1
      cache_dir: "@cache_dir"
    traced: "@traced"
    transform: "@validate::preprocessing"
  dataloader:
    _target_: DataLoader
    dataset: "@validate::dataset"
    batch_size: "@batch_size"
    collate_fn: $torch.utils.data.default_collate
  key_metric:
    point_error_mm: {_target_: vtbundle.metrics.PointDistance, decoding: "@decoding"}
  early_stopping:
    _target_: EarlyStopHandler
    patience: "@patience"
    score_function: "$lambda engine: -engine.state.metrics['point_error_mm']"
  handlers:
    - {_target_: StatsHandler, name: vtbundle.training, iteration_log: false}
    - {_target_: TensorBoardStatsHandler, log_dir: "@log_dir", iteration_log: false}
    - "@validate::early_stopping"
  evaluator:
    _target_: SupervisedEvaluator
    device: "@device"
    val_data_loader: "@validate::dataloader"
    prepare_batch:
      _target_: vtbundle.training.TransformBatch
      transform: "@heatmaps"
      more_inputs: "@second_inputs"
    network: "@network"
    key_val_metric: "@validate::key_metric"
    metric_cmp_fn: $operator.lt
    val_handlers: "@validate::handlers"
    amp: "@amp"
    decollate: false

# Expressions that prepare the built trainer, before it runs.
before_training:
  - $@train::dataset.prepare()
  - $@validate::early_stopping.set_trainer(@train::trainer)

initialize:
  - $monai.utils.set_determinism(@seed)
run:
  - $monai_bundle.train()
training: "@run"
