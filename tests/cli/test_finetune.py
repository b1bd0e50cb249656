import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import support
import yaml

import vtbundle
from vtbundle.cli.main import main
from vtbundle.datasets import TracedScans
from vtbundle.finetuning import check_gain


def finetune(tmp_path, *settings):
    short = ["epochs=1", "batch_size=16", "simulated_scans=50", f"cache_dir={tmp_path / 'cache'}"]
    options = [f"--set={setting}" for setting in (*short, *settings)]
    return main(["finetune", str(tmp_path / "data"), "-o", str(tmp_path / "mine"), *options])


@pytest.fixture
def lab(tmp_path, clip):
    """A lab that labels only the tongue, and draws it 4 mm lower than we do."""
    tongue = clip[1].contours["tongue"] + (0, 2)
    label = replace(clip[1], contours={"tongue": tongue}, landmarks={}, spacing_mm=None)
    vtbundle.save_tracing(label, tmp_path / "data/anna/scan.tracing.npz")
    np.save(tmp_path / "data/anna/scan.npy", clip[0].frames)
    return tongue


def test_a_labs_convention_is_learnt_and_reported(tmp_path, lab, clip, tracer, capfd):
    assert finetune(tmp_path, "steps_per_epoch=60", "batch_size=12", "learning_rate=0.0015") == 0
    before, after = (
        np.abs(own(clip[0]).contours["tongue"] - lab)[9:, :, 1].mean()
        for own in (tracer, vtbundle.Tracer(tmp_path / "mine"))
    )
    assert after < before / 2
    card = (tmp_path / "mine/docs/README.md").read_text()
    assert "on 3 held-back frames" in card and "on 3 held-back frames" in capfd.readouterr().out
    config = yaml.safe_load((tmp_path / "mine/configs/inference.yaml").read_text())
    assert config["bundle_root"] == str(tmp_path / "mine")
    assert finetune(tmp_path) == 1 and "Give a new -o" in capfd.readouterr().err


def test_a_worse_model_is_not_handed_back(tmp_path, lab, capfd):
    assert finetune(tmp_path, "steps_per_epoch=3", "learning_rate=0.3") == 1
    assert "did not lower the error" in capfd.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "data"]


@pytest.mark.parametrize(
    ("speakers", "frames", "held"),
    [("A", 8, {"A": [6, 7]}), ("AB", 4, {"A": [3], "B": [3]}), ("ABCDE", 1, {"D": [0]})],
)
def test_a_quarter_of_the_frames_is_held_back_from_the_ends(tmp_path, speakers, frames, held):
    data = support.write_training_folder(tmp_path, speakers, frames)
    scans = TracedScans(data, [], held_back_share=0.25)
    assert {s: [item["frame"] for item in items] for s, items in scans.validation.items()} == held
    trained, checked = (
        {item["digest"] for items in part.values() for item in items}
        for part in (scans.training, scans.validation)
    )
    assert trained.isdisjoint(checked) and len(trained | checked) == len(speakers) * frames


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [(40.71, 40.63, "still 41 mm"), (40, 25, "still 25"), (2, 1.98, "by 3%"), (2, np.nan, "by 3%")],
)
def test_a_slight_gain_or_a_large_error_is_no_improvement(tmp_path, before, after, cause):
    with pytest.raises(vtbundle.VtbundleError, match=cause):
        check_gain(before, after, tmp_path)


def test_training_ends_when_its_command_is_killed(tmp_path):
    (tmp_path / "configs").mkdir()
    (tmp_path / "configs/train.yaml").write_text(
        "imports: [$import time]\n"
        "training: [\"$print('begun', flush=True)\", $time.sleep(60), $print('survived')]\n"
    )
    code = "import pathlib, vtbundle.training_run as t; t.run_training(pathlib.Path(), [], [], {})"
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE
    ) as command:
        assert b"begun\n" in command.stdout
        command.kill()
        assert b"survived" not in command.stdout.read()  # This returns once both have ended.


def test_too_few_frames_are_refused(tmp_path, capsys):
    support.write_training_folder(tmp_path / "data", "A", 3)
    assert finetune(tmp_path) == 1 and "3 labelled frames, too few" in capsys.readouterr().err
