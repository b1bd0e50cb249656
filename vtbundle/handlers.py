"""Training handlers, where those of MONAI and ignite would lose work or hide a failure."""

import logging
import time
from pathlib import Path

import torch
from ignite.engine import Engine, Events
from monai.engines import SupervisedEvaluator, SupervisedTrainer
from torch import distributed
from torch.optim.lr_scheduler import LRScheduler

from vtbundle.errors import BundleError
from vtbundle.io.atomic import atomic_file
from vtbundle.networks.weights import FIRST_FILE, load_weights, read_tensors, weight_files

CHECKPOINT = Path("checkpoint.pt")
WEIGHTS = Path("models", FIRST_FILE)

_log = logging.getLogger(__name__)


def _on_cpu(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {key: value.cpu() for key, value in network.state_dict().items()}


class RunCheckpoint:
    """Resume a run, and after each epoch save its state and, if they are the best, its weights.

    MONAI's `CheckpointSaver` writes in place and forgets the best score on resuming.

    Args:
        output_dir: The run's folder.
        scheduler: The learning-rate schedule, to resume it too.
        validator: The evaluator whose key metric decides which weights are best.
        initial_weights: A `model.pt` for a new run to start from. A second stage starts from the
            `refiner.pt` beside it, if there is one.
    """

    def __init__(
        self,
        output_dir: str | Path,
        scheduler: LRScheduler,
        validator: SupervisedEvaluator,
        initial_weights: str | Path | None = None,
    ) -> None:
        self.folder, self.scheduler, self.validator = Path(output_dir), scheduler, validator
        self.initial_weights = initial_weights

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.STARTED, self._resume)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._save)

    def _start_from(self, weights: Path) -> None:
        (_, first), *later = weight_files(self.validator.network).items()
        load_weights(first, weights)
        for name, stage in later:
            if weights.with_name(name).exists():
                load_weights(stage, weights.with_name(name))
            else:
                _log.info("%s has no %s beside it, so that stage starts afresh.", weights, name)

    def _resume(self, trainer: SupervisedTrainer) -> None:
        if not (self.folder / CHECKPOINT).exists():
            if self.initial_weights:
                self._start_from(Path(self.initial_weights))
            return
        saved = read_tensors(self.folder / CHECKPOINT)
        self.validator.network.load_state_dict(saved["network"])
        trainer.optimizer.load_state_dict(saved["optimizer"])
        self.scheduler.load_state_dict(saved["scheduler"])
        trainer.state.epoch, trainer.state.iteration = saved["epoch"], saved["iteration"]
        self.validator.state.best_metric, self.validator.state.best_metric_epoch = saved["best"]
        _log.info("%s has %d of %d epochs.", self.folder, saved["epoch"], trainer.state.max_epochs)
        if trainer.state.max_epochs in (saved["epoch"], saved.get("stopped_short_of")):
            trainer.terminate()

    def _save(self, trainer: SupervisedTrainer) -> None:
        scores = self.validator.state
        if scores.epoch != trainer.state.epoch == trainer.state.max_epochs:
            self.validator.run(trainer.state.epoch)  # The interval passed over the last epoch.
        if distributed.is_initialized() and distributed.get_rank():
            return
        # The trainer's network may be wrapped for several devices. The validator's is not.
        network = self.validator.network
        if scores.best_metric_epoch in (-1, trainer.state.epoch):
            for name, stage in weight_files(network).items():
                with atomic_file(self.folder / WEIGHTS.with_name(name)) as file:
                    torch.save(_on_cpu(stage), file)
        state = {
            "network": _on_cpu(network),
            "optimizer": trainer.optimizer.state_dict(),
            "scheduler": self.scheduler.state_dict(),
            "epoch": trainer.state.epoch,
            "iteration": trainer.state.iteration,
            "stopped_short_of": trainer.state.max_epochs if trainer.should_terminate else None,
            "best": (scores.best_metric, scores.best_metric_epoch),
        }
        with atomic_file(self.folder / CHECKPOINT) as file:
            torch.save(state, file)


class StopOnNan:
    """Fail as soon as the loss is not finite. Ignite's own handler would end with success."""

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._check)

    def _check(self, trainer: SupervisedTrainer) -> None:
        if not torch.isfinite(trainer.state.output["loss"]):
            raise BundleError(
                f"The loss is not finite in epoch {trainer.state.epoch}. Weights saved earlier "
                "are kept. Train again with a lower --learning_rate."
            )


class Throughput:
    """Add each epoch's mean `loss` and `images_per_s` to the trainer's metrics."""

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._count)

    def _start(self, trainer: SupervisedTrainer) -> None:
        self._began, self._images, self._loss = time.perf_counter(), 0, 0.0

    def _count(self, trainer: SupervisedTrainer) -> None:
        images = len(trainer.state.output["image"])
        self._images += images
        self._loss += images * trainer.state.output["loss"].item()
        trainer.state.metrics["loss"] = self._loss / self._images
        trainer.state.metrics["images_per_s"] = self._images / (time.perf_counter() - self._began)
