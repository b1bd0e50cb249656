"""`semantic_edge` and `flatnet` from end to end, and the overlays that change a method."""

from dataclasses import replace

import numpy as np
import pytest
import support
import torch
from monai.bundle import ConfigParser, run

import vtbundle
from vtbundle.anatomy import CONTOUR_POINTS
from vtbundle.cli.main import main
from vtbundle.contours.tangles import tangled
from vtbundle.evaluation.distances import contour_errors

BUNDLES = ("semantic_edge", "flatnet")


def configs(bundle, *overlays):
    paths = [f"bundles/{bundle}/configs/train.yaml", *(f"configs/{n}.yaml" for n in overlays)]
    return [str(support.ROOT / path) for path in paths]


@pytest.fixture(scope="module")
def tracers():
    return {name: vtbundle.Tracer(name, device="cpu") for name in BUNDLES}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def train(tmp_path, cache):
    def train(bundle, *overlays, **overrides):
        settings = {"bundle_root": str(support.ROOT / "bundles" / bundle), "cache_dir": str(cache)}
        settings |= {"output_dir": str(tmp_path / "run"), "epochs": 1, "steps_per_epoch": 2}
        settings |= {"batch_size": 4, "simulated_scans": 50, "validation_scans": 4} | overrides
        run("training", config_file=configs(bundle, *overlays), logging_file=False, **settings)
        return vtbundle.Tracer(tmp_path / "run")

    yield train
    torch.use_deterministic_algorithms(False)


def test_semantic_edge_gives_ordered_contours_and_no_landmarks(tracers, clip):
    tracing, truth = tracers["semantic_edge"](clip[0]), clip[1]
    assert {n: c.shape[1] for n, c in tracing.contours.items()} == CONTOUR_POINTS
    assert not tracing.landmarks and not any(tangled(c).any() for c in tracing.contours.values())
    for name in ("nose", "upper_lip", "palate", "jaw", "lower_lip", "tongue", "pharynx"):
        pairs = list(zip(tracing.contours[name], truth.contours[name], strict=True))
        assert np.mean([contour_errors(*pair, np.full(2, 2))[0].mean_mm for pair in pairs]) < 2.5
        for found, true in pairs:
            assert np.abs(found - true).mean() < np.abs(found[::-1] - true).mean()


def test_flatnet_gives_landmarks_and_no_contours(tracers, oblong):
    tracing = tracers["flatnet"](oblong[0])
    assert not tracing.contours and support.mean_distance(tracing.landmarks, oblong[1]) < 1.5
    assert tracing.provenance["located_with"]["bundle"].startswith("locator")


@pytest.mark.parametrize("bundle", BUNDLES)
def test_a_turned_frame_is_traced_alike_and_one_without_a_head_stays_empty(tracers, clip, bundle):
    frame = clip[0].frames[0]
    noise = np.random.default_rng(0).integers(0, 255, frame.shape, frame.dtype)
    tracing = tracers[bundle](np.stack([frame, frame.T, 0 * frame, noise, frame]))
    assert tracing.traced.tolist() == [True, True, False, False, True]
    points = tracing.contours["tongue"] if tracing.contours else tracing.landmarks["N"]
    assert np.abs(points[1][..., ::-1] - points[0]).mean() < 1.5
    with pytest.raises(vtbundle.VtbundleError, match="shows no vocal tract"):
        tracers[bundle](noise)


@pytest.mark.parametrize(
    ("bundle", "empty"), [("semantic_edge", "landmarks"), ("flatnet", "contours")]
)
def test_both_command_lines_write_the_same_files(bundle, empty, clip, tmp_path):
    np.save(scan := tmp_path / "scan.npy", clip[0].frames[:2])
    assert main(["trace", str(scan), "-o", str(tmp_path / "a"), "--bundle", bundle]) == 0
    root = support.ROOT / "bundles" / bundle
    places = {"bundle_root": str(root), "dataset_dir": str(scan), "output_dir": str(tmp_path / "b")}
    run("inference", config_file=str(root / "configs/inference.yaml"), logging_file=False, **places)
    for name in ("contours.csv", "landmarks.csv", "measures.csv", "report.html"):
        assert (tmp_path / "a/scan" / name).read_bytes() == (
            tmp_path / "b/scan" / name
        ).read_bytes()
    assert support.read_csv(tmp_path / f"a/scan/{empty}.csv") == []
    measures = support.read_csv(tmp_path / "a/scan/measures.csv")[0]
    assert bool(measures["jaw_opening_px"]) != bool(measures["velar_gap_px"])


def test_flatnet_learns_a_subset_and_does_not_collapse(train, clip):
    settings = {"steps_per_epoch": 80, "batch_size": 8, "view_size": 24, "fixed_share": 0}
    tracing = train("flatnet", landmarks=["N", "LC"], **settings)(clip[0])
    assert list(tracing.landmarks) == ["LC", "N"]
    for name, xy in tracing.landmarks.items():
        assert tracing.confidence[name].min() > 0.4
        assert 2 * np.linalg.norm(xy - clip[1].landmarks[name], axis=1).mean() < 184 / 24


def test_the_edge_papers_overlay_trains_on_whole_frames(train, tmp_path):
    data = support.write_training_folder(tmp_path / "data", frames=1)
    tracer = train("semantic_edge", "semantic_edge_paper", dataset_dir=str(data))
    assert tracer.pipeline.inferer.locator is None
    optimiser = torch.load(tmp_path / "run/checkpoint.pt", weights_only=True)["optimizer"]
    assert {key: optimiser["param_groups"][0][key] for key in ("lr", "rho")} == {
        "lr": 1,
        "rho": 0.95,
    }


def test_the_landmark_papers_overlay_is_the_full_network_and_trains(train, tmp_path):
    parser = ConfigParser()
    parser.read_config(configs("flatnet", "flatnet_paper"))
    parser.update({"landmarks": ["ANS", "EG", "ET", "LC", "LLSV"]})
    network = parser.get_parsed_content("network_def")
    assert sum(parameter.numel() for parameter in network.parameters()) == 2_958_533
    assert parser.get_parsed_content("train::batch_transforms").transforms[-1].sigma == 10
    tracer = train("flatnet", "flatnet_paper", view_size=8)
    assert tracer.pipeline.network.branches[0][0].in_channels == 3
    group = torch.load(tmp_path / "run/checkpoint.pt")["optimizer"]["param_groups"][0]
    assert (group["lr"], group["betas"][0]) == (1e-4, 0.5)


def test_the_unet_overlay_trains_monais_unet(train):
    backbone = train("vocal_tract", "unet").pipeline.network.backbone
    assert type(backbone).__module__ == "monai.networks.nets.unet"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"network_def::lrn": "false"}, "Write --network_def::lrn False"),
        ({"view_size": 96}, r"maps of shape \(14, 92, 92\)"),
        ({"locator": "nowhere"}, "locator nowhere is missing"),
        ({"locator": "flatnet"}, "cannot find a head itself"),
        ({"validate::key_metric::error_mm::names": ["tonge"]}, "asks for tonge"),
    ],
)
def test_a_wrong_setting_is_refused_before_an_epoch_is_spent(train, override, message, tmp_path):
    with pytest.raises(SystemExit, match=message):
        train("semantic_edge", **override)
    assert not (tmp_path / "run/checkpoint.pt").exists()


def test_a_validation_speaker_without_contours_is_refused_at_once(train, tmp_path):
    data = support.write_training_folder(tmp_path / "data", frames=1)
    label = vtbundle.load_tracing(data / "C/scan.tracing.npz")
    vtbundle.save_tracing(replace(label, contours={}), data / "C/scan.tracing.npz")
    with pytest.raises(SystemExit, match="no labels for the contours"):
        train("semantic_edge", dataset_dir=str(data), epochs=9)
    assert not (tmp_path / "run/checkpoint.pt").exists()
