"""The edge paper's published weights, and dlib."""

import h5py
import numpy as np
import pytest
import torch
from support import mean_distance, python, write_training_folder

import vtbundle
from vtbundle.geometry import to_segments
from vtbundle.networks import EdgeNet
from vtbundle.transforms import TraceEdgesd
from vtbundle.transforms.heatmaps import to_cells

pytestmark = pytest.mark.external


def test_the_authors_weights_fit_our_layers_and_find_the_articulators(data, tracer):
    network = EdgeNet(lrn=False)  # With LRN they find nothing.
    with h5py.File(data / "baselines/somandepalli2017_weights.hdf5") as file:
        for i, layer in enumerate([*(block[0] for block in network.blocks), network.head], 1):
            stored = [file[f"convolution2d_{i}/convolution2d_{i}_{k}:0"][()] for k in "Wb"]
            layer.load_state_dict(
                dict(zip(("weight", "bias"), map(torch.tensor, stored), strict=True))
            )
    frames = vtbundle.read_series(data / "usc-75").frames[200::300]
    with torch.no_grad():
        decoded = TraceEdgesd()({"pred": network(torch.tensor(frames)[:, None] * (160 / 255))})
    points, ours = to_cells(decoded["points"], 84).numpy(), tracer(frames)
    for name in ("upper_lip", "lower_lip", "jaw", "tongue"):
        # Their contours are often only a part of the articulator, so this is one direction.
        squared, _ = to_segments(points[:, decoded["layout"].contours[name]], ours.contours[name])
        assert np.median(squared.min(2) ** 0.5) < 1.5, name


def test_dlib_learns_from_partial_labels_and_traces(tmp_path, clip):
    folder = write_training_folder(tmp_path / "data", frames=1)
    label = vtbundle.load_tracing(folder / "A/scan.tracing.npz")
    label.contours["tongue"][:, 10:20] = np.nan
    vtbundle.save_tracing(label, folder / "A/scan.tracing.npz")
    np.save(tmp_path / "scan.npy", clip[0].frames)
    short = ("--images", 200, "--trees", 20, "--starts", 2, "--cache-dir", tmp_path / "cache")
    for arguments in (
        ("train", tmp_path / "model", "--dataset-dir", folder, "--traced-share", 0.1, *short),
        ("trace", tmp_path / "model", tmp_path / "scan.npy", "-o", tmp_path / "out"),
    ):
        result = python("scripts/dlib_baseline.py", *arguments)
        assert result.returncode == 0 and "Warning" not in result.stdout, result.stderr
    tracing = vtbundle.load_tracing(tmp_path / "out/scan/tracing.npz")
    assert mean_distance(tracing.landmarks, clip[1].landmarks) < 2.5
