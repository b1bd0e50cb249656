"""MONAI's own checks of the shipped bundle."""

import onnx
import pytest
import torch
import yaml
from monai import bundle
from onnx.reference import ReferenceEvaluator

from vtbundle.tracer import bundle_root

ROOT = bundle_root()
INFERENCE = {
    "config_file": str(ROOT / "configs/inference.yaml"),
    "meta_file": str(ROOT / "configs/metadata.json"),
    "bundle_root": str(ROOT),
}
WEIGHTS = {"net_id": "network_def", "ckpt_file": str(ROOT / "models/model.pt")}


def test_model_zoo_layout():
    for name in ("LICENSE", "docs/README.md", "docs/data_license.txt", "models/model.pt"):
        assert 0 < (ROOT / name).stat().st_size < 10e6
    metadata = yaml.safe_load((ROOT / "configs/metadata.json").read_text())
    assert metadata["version"] in metadata["changelog"]


def test_training_and_inference_declare_the_same_model():
    train, infer = (
        yaml.safe_load((ROOT / f"configs/{n}.yaml").read_text()) for n in ("train", "inference")
    )
    for key in ("view_size", "heatmap_sigma", "network_def", "decoding"):
        assert train[key] == infer[key]


@pytest.mark.external
def test_verify_metadata(data, tmp_path):
    schema = data / "schemas/monai_meta_schema_20240725.json"
    bundle.verify_metadata(meta_file=INFERENCE["meta_file"], filepath=str(schema))
    broken = tmp_path / "metadata.json"
    broken.write_text((ROOT / "configs/metadata.json").read_text().replace('"authors"', '"by"'))
    with pytest.raises(ValueError, match="authors"):
        bundle.verify_metadata(meta_file=str(broken), filepath=str(schema))


def test_verify_net_in_out():
    bundle.verify_net_in_out(net_id="network_def", device="cpu", **INFERENCE)
    with pytest.raises(ValueError, match="channel number"):
        fewer = {"network_def::out_channels": 5}
        bundle.verify_net_in_out(net_id="network_def", device="cpu", **INFERENCE, **fewer)


@pytest.mark.parametrize(("config", "kind"), [("train", "train"), ("inference", "infer")])
def test_check_properties(config, kind, tmp_path):
    path = str(ROOT / f"configs/{config}.yaml")
    scratch = {"output_dir": str(tmp_path), "cache_dir": str(tmp_path), "validation_scans": 8}
    workflow = bundle.ConfigWorkflow(path, workflow_type=kind, logging_file=False, **scratch)
    workflow.initialize()
    assert workflow.check_properties() == []


def test_torchscript_export_gives_the_same_maps(tmp_path, tracer):
    bundle.ckpt_export(filepath=str(tmp_path / "model.ts"), **WEIGHTS, **INFERENCE)
    image = torch.rand(2, 1, 96, 96)
    exported = torch.jit.load(tmp_path / "model.ts")
    torch.testing.assert_close(exported(image), tracer.pipeline.network(image), atol=1e-3, rtol=0)


def test_onnx_export_gives_the_same_maps(tmp_path, tracer):
    bundle.onnx_export(filepath=str(tmp_path / "model.onnx"), **WEIGHTS, **INFERENCE)
    model, image = onnx.load(tmp_path / "model.onnx"), torch.rand(1, 1, 96, 96)
    (maps,) = ReferenceEvaluator(model).run(None, {model.graph.input[0].name: image.numpy()})
    torch.testing.assert_close(
        torch.tensor(maps), tracer.pipeline.network(image), atol=1e-3, rtol=0
    )
