"""Train and run nnU-Net v2 (Isensee et al. 2021) in 2D, with its own planner and predictor.

This runs in nnU-Net's own environment, and so imports nothing of vtbundle. MODEL/raw holds the
training clips as volumes whose slices are the frames.
"""

import argparse
import json
import os
import time
from pathlib import Path

import numpy as np
import torch

DATASET, PLANS = "Dataset001_VocalTract", "nnUNetPlans"
# Its schedule is 250,000 steps of the planned batch, which is months on a CPU.
EPOCHS, STEPS, BATCH = 30, 50, 8
BETWEEN_FRAMES_MM = 999.0  # nnU-Net's own mark for slices that are unrelated.


def train(model: Path) -> None:
    from nnunetv2.experiment_planning import plan_and_preprocess_api as planning
    from nnunetv2.run.run_training import get_trainer_from_args

    planning.extract_fingerprints([1], num_processes=1)
    planning.plan_experiments([1])
    planning.preprocess([1], configurations=["2d"], num_processes=[1])
    plans = json.loads((path := model / f"preprocessed/{DATASET}/{PLANS}.json").read_text())
    plans["configurations"]["2d"]["batch_size"] = BATCH
    path.write_text(json.dumps(plans))
    os.environ["nnUNet_n_proc_DA"] = "0"  # noqa: SIM112
    trainer = get_trainer_from_args(
        DATASET, "2d", "all", "nnUNetTrainerNoMirroring", device=torch.device("cpu")
    )
    trainer.num_epochs, trainer.num_iterations_per_epoch = EPOCHS, STEPS
    trainer.num_val_iterations_per_epoch = 1
    trainer.run_training()


def predict(model: Path, clips: list[Path]) -> None:
    """Add `labels` to each file of `frames` and `spacing_mm`, and the `seconds` that they took."""
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

    predictor = nnUNetPredictor(use_mirroring=False, device=torch.device("cpu"), allow_tqdm=False)
    run = next(model.glob(f"results/{DATASET}/*__2d"))
    predictor.initialize_from_trained_model_folder(str(run), ("all",))
    for clip in clips:
        with np.load(clip) as given:
            frames, (x, y) = given["frames"], given["spacing_mm"].tolist()
        began = time.perf_counter()
        labels = predictor.predict_single_npy_array(
            frames[None].astype(np.float32), {"spacing": [BETWEEN_FRAMES_MM, y, x]}
        )
        np.savez(clip, labels=labels, seconds=time.perf_counter() - began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument("clips", metavar="CLIP", type=Path, nargs="*", help="none: train")
    args = parser.parse_args()
    for kind in ("raw", "preprocessed", "results"):
        os.environ[f"nnUNet_{kind}"] = str(args.model / kind)
    if args.clips:
        predict(args.model, args.clips)
    else:
        train(args.model)
