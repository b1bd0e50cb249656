# python -m monai.bundle run training --config_file bundles/semantic_edge/configs/train.yaml
# Any key here can be overridden, as --epochs 5 or --network_def::lrn False.
bundle_root: bundles/semantic_edge
output_dir: runs/semantic_edge    # becomes a bundle; an unfinished run in it is resumed
dataset_dir: null               # scans with tracings; null trains on simulated scans alone
validation_speakers: null       # null holds back every fifth speaker; [] holds back none
left_out_speakers: []           # used for neither training nor validation
traced_share: 0.5               # of each batch, when there are traced scans
witness: $vtbundle.Tracer(@locator) if @dataset_dir else None  # checks where the labels lie
initial_weights: null

epochs: 24
steps_per_epoch: 128
batch_size: 16
learning_rate: 0.004
alpha: 1                        # the airway penalty
augment: true                   # random pose and brightness, which the paper does without
val_interval: 4
patience: 30                    # validations without a better score before stopping early
seed: 0
simulated_scans: $min(16000, 1000 * @epochs)
validation_scans: 100
cache_dir: ~/.cache/vtbundle
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')
amp: false                      # the squares in LRN overflow in float16
workers: $8 if torch.device(@device).type == 'cuda' else 0

# The model. A run copies these into its own inference.yaml.
locate: true                    # false shows the network the whole frame, as in the paper
locator: null                   # the bundle that finds the head; null is common/locator
view_size: 84
scaling: {_target_: vtbundle.transforms.ScaleViewsd, by: mean, to: 40}
network_def: {_target_: vtbundle.networks.EdgeNet, out_channels: 14, lrn: true}
decoding: {_target_: vtbundle.transforms.TraceEdgesd, threshold: 0.1, jump: true}

imports:
  - $import operator
  - $import torch
  - $import vtbundle
  - $import vtbundle.cli.monai_bundle as monai_bundle
  - $from vtbundle.networks import place_network
  - $from vtbundle.tracer import load_locator

network: $place_network(@network_def, @device)
loss:
  _target_: vtbundle.losses.AirwayPenalisedLoss
  alpha: "@alpha"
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
view_mm: $184 if @locate else 200
log_dir: $str(@output_dir) + '/tensorboard'

train:
  preprocessing:
    _target_: Compose
    transforms:
      - {_target_: vtbundle.transforms.WholeFrameViewd, _disabled_: "@locate"}
      - _target_: Compose  # stands in for the locator's errors
        _disabled_: $not @augment
        transforms:
          - {_target_: vtbundle.transforms.RandRotateViewd, degrees: 8}
          - {_target_: vtbundle.transforms.RandZoomViewd, min_zoom: 0.94, max_zoom: 1.06, stretch: 0.025}
          - {_target_: vtbundle.transforms.RandShiftViewd, share: 0.03}
      - {_target_: vtbundle.transforms.SampleViewd, size: "@view_size", warp: $0.01 * @augment}
      - {_target_: vtbundle.transforms.EdgeClassesd}
  batch_transforms:
    _target_: Compose
    transforms:
      - _target_: Compose
        _disabled_: $not @augment
        transforms:
          - {_target_: vtbundle.transforms.RandShadingd, strength: 0.4, prob: 0.5}
          - {_target_: vtbundle.transforms.RandContrastd, strength: 0.3, prob: 0.5}
          - {_target_: vtbundle.transforms.RandNoised, strength: 0.2, prob: 0.3}
      - "@scaling"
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
  dataloader:
    _target_: DataLoader
    dataset: "@train::dataset"
    batch_size: "@batch_size"
    num_workers: "@workers"
    collate_fn: $torch.utils.data.default_collate
  inferer:
    _target_: SimpleInferer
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
    prepare_batch: {_target_: vtbundle.training.TransformBatch, transform: "@train::batch_transforms"}
    network: "@network"
    optimizer: "@optimizer"
    loss_function: "@loss"
    inferer: "@train::inferer"
    train_handlers: "@train::handlers"
    amp: "@amp"
    decollate: false
    optim_set_to_none: true

validate:
  preprocessing:
    _target_: Compose
    transforms:
      - {_target_: vtbundle.transforms.WholeFrameViewd, _disabled_: "@locate"}
      - {_target_: vtbundle.transforms.SampleViewd, size: "@view_size"}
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
    error_mm: {_target_: vtbundle.metrics.ContourError, decoding: "@decoding", measure: mean_mm, view_mm: "@view_mm"}
  early_stopping:
    _target_: EarlyStopHandler
    patience: "@patience"
    score_function: "$lambda engine: -engine.state.metrics['error_mm']"
  handlers:
    - {_target_: StatsHandler, name: vtbundle.training, iteration_log: false}
    - {_target_: TensorBoardStatsHandler, log_dir: "@log_dir", iteration_log: false}
    - "@validate::early_stopping"
  evaluator:
    _target_: SupervisedEvaluator
    device: "@device"
    val_data_loader: "@validate::dataloader"
    prepare_batch: {_target_: vtbundle.training.TransformBatch, transform: "@scaling"}
    network: "@network"
    key_val_metric: "@validate::key_metric"
    metric_cmp_fn: $operator.lt
    val_handlers: "@validate::handlers"
    amp: "@amp"
    decollate: false

# Expressions that prepare the built trainer, before it runs.
before_training:
  - $load_locator(@locator, @device) if @locate else None
  - $@validate::key_metric::error_mm.check(@validate::dataset.data)
  - $@train::dataset.prepare()
  - $@validate::early_stopping.set_trainer(@train::trainer)

initialize:
  - $monai.utils.set_determinism(@seed)
run:
  - $monai_bundle.train()
training: "@run"
