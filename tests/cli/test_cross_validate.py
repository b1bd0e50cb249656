import shutil

import pytest
import support
import yaml

from vtbundle.cli.cross_validate import split_speakers
from vtbundle.cli.main import main
from vtbundle.io.tracing_file import load_tracing

SHORT = "epochs=1 steps_per_epoch=2 batch_size=4 traced_share=1 validation_scans=4"


def test_every_speaker_is_left_out_exactly_once():
    assert split_speakers("ABC", None) == [["A"], ["B"], ["C"]]
    assert split_speakers("ABCDE", 2) == [["A", "C", "E"], ["B", "D"]]


def test_folds_train_without_their_speakers_and_resume(tmp_path, capfd):
    data, out = support.write_training_folder(tmp_path / "a b", ("01", "02", "03")), tmp_path / "cv"
    settings = [*SHORT.split(), f"cache_dir={tmp_path / 'cache'}", "val_interval=1"]
    command = ["cross-validate", str(data), "-o", str(out), "--folds", "2"]
    command += ["--overlay", str(support.ROOT / "configs/finetune.yaml")]
    command += [f"--set={setting}" for setting in settings]
    assert main(command) == 0
    folds = [yaml.safe_load((out / f"fold_{n}/configs/train.yaml").read_text()) for n in (1, 2)]
    assert [fold["left_out_speakers"] for fold in folds] == [["01", "03"], ["02"]]
    used = [
        load_tracing(out / f"predictions/{speaker}/scan/tracing.npz").provenance["weights_sha256"]
        for speaker in ("01", "02", "03")
    ]
    assert used[0] == used[2] != used[1]
    rows = [row for row in support.read_csv(out / "summary.csv") if row["structure"] == "TT"]
    assert [row["speaker"] for row in rows] == ["", "01", "02", "03"]
    assert rows[0]["count"] == "9" and float(rows[0]["distance_mm"]) < 6

    finished = (out / "fold_1/checkpoint.pt").stat().st_mtime_ns
    (out / "fold_2/checkpoint.pt").unlink()
    (out / "fold_2/models/model.pt").unlink()
    assert main(command) == 0
    assert (out / "fold_1/checkpoint.pt").stat().st_mtime_ns == finished
    assert (out / "fold_2/models/model.pt").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--folds 4", "3 speakers cannot make 4 folds"),
        ("--set left_out_speakers=[]", "sets left_out_speakers itself"),
        ("--overlay none.yaml", "none.yaml does not exist"),
        ("-o data/cv", "would be taken for a speaker"),
    ],
)
def test_mistakes_are_refused_before_training(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    support.write_training_folder(tmp_path / "data", frames=1)
    assert main(["cross-validate", "data", "-o", "cv", *options.split()]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "cv").exists()


def test_a_scan_on_both_sides_of_a_split_is_refused(tmp_path, capsys):
    data = support.write_training_folder(tmp_path / "data", ["A"], frames=1)
    shutil.copytree(data / "A", data / "B")
    assert main(["cross-validate", str(data), "-o", str(tmp_path / "cv")]) == 1
    assert "labels frames that A has too" in capsys.readouterr().err
