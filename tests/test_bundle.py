"""MONAI's own checks of the shipped bundles."""

import onnx
import pytest
import torch
import yaml
from monai import bundle
from onnx.reference import ReferenceEvaluator

from vtbundle.tracer import Tracer, bundle_root
from vtbundle.training.run_folder import MODEL_KEYS


@pytest.fixture(params=["vocal_tract", "semantic_edge", "flatnet"])
def root(request):
    return bundle_root(request.param)


@pytest.fixture
def inference(root):
    return {
        "config_file": str(root / "configs/inference.yaml"),
        "meta_file": str(root / "configs/metadata.json"),
        "bundle_root": str(root),
    }


def exported(export, path, root, inference):
    """Export the network, and return views with the maps that it must give for them."""
    weights = {"net_id": "network_def", "ckpt_file": str(root / "models/model.pt")}
    export(filepath=str(path), **weights, **inference)
    pipeline = Tracer(root, device="cpu").pipeline
    image = torch.rand(1, 1, pipeline.inferer.view_size, pipeline.inferer.view_size)
    return image, pipeline.network(image)


def test_model_zoo_layout(root):
    for name in ("LICENSE", "docs/README.md", "docs/data_license.txt", "models/model.pt"):
        assert 0 < (root / name).stat().st_size < 10e6
    metadata = yaml.safe_load((root / "configs/metadata.json").read_text())
    assert metadata["version"] in metadata["changelog"]


def test_training_and_inference_declare_the_same_model(root):
    train, infer = (
        yaml.safe_load((root / f"configs/{n}.yaml").read_text()) for n in ("train", "inference")
    )
    for key in MODEL_KEYS:
        assert train.get(key) == infer.get(key)


@pytest.mark.external
def test_verify_metadata(data, tmp_path, root, inference):
    schema = data / "schemas/monai_meta_schema_20240725.json"
    bundle.verify_metadata(meta_file=inference["meta_file"], filepath=str(schema))
    broken = tmp_path / "metadata.json"
    broken.write_text((root / "configs/metadata.json").read_text().replace('"authors"', '"by"'))
    with pytest.raises(ValueError, match="authors"):
        bundle.verify_metadata(meta_file=str(broken), filepath=str(schema))


def test_verify_net_in_out(inference):
    bundle.verify_net_in_out(net_id="network_def", device="cpu", **inference)
    with pytest.raises(ValueError, match="channel number"):
        fewer = {"network_def::out_channels": 5}
        bundle.verify_net_in_out(net_id="network_def", device="cpu", **inference, **fewer)


@pytest.mark.parametrize(("config", "kind"), [("train", "train"), ("inference", "infer")])
def test_check_properties(config, kind, tmp_path, root):
    path = str(root / f"configs/{config}.yaml")
    scratch = {"output_dir": str(tmp_path), "cache_dir": str(tmp_path), "validation_scans": 8}
    workflow = bundle.ConfigWorkflow(path, workflow_type=kind, logging_file=False, **scratch)
    workflow.initialize()
    assert workflow.check_properties() == []


def test_torchscript_export_gives_the_same_maps(tmp_path, root, inference):
    image, maps = exported(bundle.ckpt_export, tmp_path / "model.ts", root, inference)
    torch.testing.assert_close(
        torch.jit.load(tmp_path / "model.ts")(image), maps, atol=1e-3, rtol=0
    )


def test_onnx_export_gives_the_same_maps(tmp_path, root, inference):
    image, maps = exported(bundle.onnx_export, tmp_path / "model.onnx", root, inference)
    model = onnx.load(tmp_path / "model.onnx")
    (found,) = ReferenceEvaluator(model).run(None, {model.graph.input[0].name: image.numpy()})
    torch.testing.assert_close(torch.tensor(found), maps, atol=1e-3, rtol=0)
