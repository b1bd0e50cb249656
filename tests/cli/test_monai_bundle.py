"""The two `monai.bundle run` lines, as users type them."""

import hashlib
import shutil

import numpy as np
import pytest
import support
import torch
from monai.bundle import run

import vtbundle
from vtbundle.cli.main import main
from vtbundle.contours.conform import conform
from vtbundle.networks import PointNet

BUNDLE = support.ROOT / "bundles/vocal_tract"
NARROW = [8, 16, 32, 48, 48]


def bundle_run(action, config, *options, cwd=support.ROOT):
    return support.python(
        "-m", "monai.bundle", "run", action, "--config_file", config, *options, cwd=cwd
    )


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def trained(tmp_path_factory, cache):
    """A short run of a narrower network than the shipped one."""
    folder = tmp_path_factory.mktemp("runs") / "short"
    result = bundle_run(
        "training",
        "bundles/vocal_tract/configs/train.yaml",
        *("--output_dir", folder, "--epochs", 3, "--steps_per_epoch", 100, "--batch_size", 12),
        *("--simulated_scans", 300, "--validation_scans", 50, "--cache_dir", cache),
        *("--network_def::channels", NARROW, "--learning_rate", "6e-3"),
        *("--refiner_def::channels", 32, "--refiner_def::dilations", [1, 2]),
    )
    assert result.returncode == 0, result.stderr
    assert "Epoch[3] Metrics -- point_error_mm" in result.stdout
    return folder


@pytest.fixture
def train(tmp_path, cache):
    """Run a few steps of training in this process."""

    def train(overlays=(), **overrides):
        settings = {"bundle_root": str(BUNDLE), "output_dir": str(tmp_path / "run"), "epochs": 1}
        settings |= {"steps_per_epoch": 2, "batch_size": 4, "cache_dir": str(cache)}
        settings |= {"simulated_scans": 8, "validation_scans": 8}
        configs = [str(path) for path in (BUNDLE / "configs/train.yaml", *overlays)]
        run("training", config_file=configs, logging_file=False, **(settings | overrides))
        return torch.load(tmp_path / "run/checkpoint.pt", weights_only=True)

    yield train
    torch.use_deterministic_algorithms(False)


def test_a_short_training_lowers_the_error_on_unseen_scans(trained, tmp_path):
    untrained = shutil.copytree(trained, tmp_path / "untrained")
    torch.save(PointNet(192, NARROW).state_dict(), untrained / "models/model.pt")
    scans = [vtbundle.simulate(seed, spacing_mm=2) for seed in range(500, 508)]
    errors_mm = []
    for bundle in (untrained, trained):
        tracer = vtbundle.Tracer(bundle)
        tracer.pipeline.inferer.min_confidence = tracer.pipeline.inferer.sure_confidence = 0
        misses = [conform(tracer.trace(series)) - conform(truth) for series, truth in scans]
        errors_mm.append(2 * np.nanmean(np.linalg.norm(misses, axis=-1)))
    assert errors_mm[0] > 20 and errors_mm[1] < 4
    assert list((trained / "tensorboard").glob("events*"))


def test_inference_on_a_run_uses_its_weights_from_anywhere(trained, tmp_path, clip, tracer):
    np.save(tmp_path / "scan.npy", clip[0].frames)
    options = ("--dataset_dir", "scan.npy", "--output_dir", "out")
    result = bundle_run("inference", trained / "configs/inference.yaml", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    found = vtbundle.load_tracing(tmp_path / "out/scan/tracing.npz")
    assert found.provenance["weights_sha256"] == sha256(trained / "models/model.pt")
    moved = shutil.copytree(trained, tmp_path / "moved")
    np.testing.assert_allclose(
        conform(found), conform(vtbundle.trace(clip[0].frames, bundle=moved)), atol=1e-3
    )
    assert support.mean_distance(found.landmarks, tracer.trace(clip[0]).landmarks) > 0.1


def test_all_ways_in_agree(tmp_path, clip, tracer):
    (tmp_path / "in").mkdir()
    video = support.write_video(tmp_path / "in/scan.avi", clip[0].frames)
    options = ("--dataset_dir", video.parent, "--output_dir", tmp_path / "monai")
    result = bundle_run("inference", "bundles/vocal_tract/configs/inference.yaml", *options)
    assert result.returncode == 0, result.stderr
    assert main(["trace", str(video), "-o", str(tmp_path / "cli")]) == 0
    for name in ("contours.csv", "landmarks.csv", "measures.csv", "report.html"):
        assert sha256(tmp_path / "monai/scan" / name) == sha256(tmp_path / "cli/scan" / name)
    saved = conform(vtbundle.load_tracing(tmp_path / "cli/scan/tracing.npz"))
    for tracing in (vtbundle.trace(video), tracer.trace(video)):
        np.testing.assert_allclose(conform(tracing), saved, atol=0.01)


def test_bad_input_fails_with_one_line(tmp_path):
    (tmp_path / "cut.nii").write_bytes(b"nothing much")
    options = ("--bundle_root", BUNDLE, "--dataset_dir", "cut.nii", "--output_dir", "out")
    result = bundle_run("inference", BUNDLE / "configs/inference.yaml", *options, cwd=tmp_path)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith("error: cut.nii is cut off")
    assert not (tmp_path / "out").exists()


def test_a_run_resumes_where_it_stopped(train):
    first = train()
    assert (first["epoch"], first["iteration"]) == (1, 2)
    torch.testing.assert_close(train()["network"], first["network"], rtol=0, atol=0)
    resumed = train(epochs=3)
    assert (resumed["epoch"], resumed["iteration"], resumed["scheduler"]["last_epoch"]) == (3, 6, 6)
    assert resumed["network"]["first.stem.1.num_batches_tracked"] == 6
    with pytest.raises(SystemExit, match="holds a run with another batch_size"):
        train(batch_size=2)


def test_fine_tuning_on_a_folder_starts_from_the_shipped_weights(train, tmp_path):
    data = support.write_training_folder(tmp_path / "data")
    saved = train([support.ROOT / "configs/finetune.yaml"], dataset_dir=str(data))
    assert saved["best"][0] < 3
    shutil.rmtree(data / "B")
    with pytest.raises(SystemExit, match="another set of traced scans"):
        train([support.ROOT / "configs/finetune.yaml"], dataset_dir=str(data))


def test_training_stops_early_when_validation_stalls(train):
    stalled = {"validate::early_stopping::min_delta": 1000}
    for _ in ("first", "resumed"):
        assert train(epochs=9, patience=1, **stalled)["epoch"] == 2


def test_a_loss_that_is_not_finite_fails_the_run_and_saves_no_weights(train, tmp_path):
    with pytest.raises(SystemExit, match="loss is not finite"):
        train(**{"loss::distance": float("nan")})
    assert not (tmp_path / "run/models").exists()


def test_shipped_weights_are_never_overwritten(train, tmp_path):
    copy = shutil.copytree(BUNDLE, tmp_path / "copy")
    with pytest.raises(SystemExit, match="Give a new --output_dir"):
        train(bundle_root=str(copy), output_dir=str(copy))
    assert sha256(copy / "models/model.pt") == sha256(BUNDLE / "models/model.pt")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"epoch": 1}, "setting epoch. Did you mean --epochs"),
        ({"amp": "false"}, "Write --amp False"),
        ({"output_dir": 202402}, "read as the number"),
        ({"initial_weights": "gone.pt"}, "gone.pt is missing"),
        ({"traced_share": 35}, "from 0 to 1"),
        ({"epochs": 0}, "no step"),
    ],
)
def test_a_wrong_override_is_refused(train, override, message):
    with pytest.raises(SystemExit, match=message):
        train(**override)


def test_a_folder_of_other_files_is_refused_but_leftover_curves_are_not(train, tmp_path):
    (tmp_path / "run/tensorboard").mkdir(parents=True)
    (tmp_path / "run/LICENSE").write_text("mine")
    with pytest.raises(SystemExit, match="holds files and is no run"):
        train()
    (tmp_path / "run/LICENSE").unlink()
    assert train()["epoch"] == 1


def test_the_last_epoch_is_always_validated(train):
    assert train(epochs=3, val_interval=5)["best"][1] == 3


def test_a_copied_run_does_not_write_into_the_original(train, tmp_path):
    train()
    copy = shutil.copytree(tmp_path / "run", tmp_path / "copy")
    with pytest.raises(SystemExit, match="moved or copied"):
        run("training", config_file=str(copy / "configs/train.yaml"), logging_file=False, epochs=2)
