import re

import numpy as np
import pytest
from support import ROOT, mean_distance, write_video

from vtbundle import to_pandas

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("bundles/*/docs/*.md")]


def run_examples(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S):
        exec(code, names)
    return names


def test_the_readme_example(tmp_path, monkeypatch, clip):
    monkeypatch.chdir(tmp_path)
    write_video(
        tmp_path / "scan.mp4", clip[0].frames[:, :96, :96], codec="libx264", pixels="yuv420p"
    )
    assert run_examples("README.md")["tracing"].contours["tongue"].shape == (12, 40, 2)


def test_the_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("docs/python.md")
    assert mean_distance(names["tracing"].landmarks, names["truth"].landmarks) < 1
    np.testing.assert_allclose(names["tip_mm"], 2 * names["tracing"].landmarks["TT"])
    assert np.flatnonzero(names["label"].traced).tolist() == [3]


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("docs/tutorial.md")
    truth = to_pandas(names["_"]).lip_aperture_mm[names["sure"].index]
    assert np.abs(names["right"].lines[0].get_ydata() - truth).mean() < 1
    assert len(names["closures"]) > 0 and (tmp_path / "lip_aperture.png").stat().st_size > 10_000


def test_every_measure_is_defined(clip):
    page = (ROOT / "docs/measures.md").read_text(encoding="utf-8")
    columns = to_pandas(clip[1]).columns.drop(["frame", "time_s"])
    columns = [name for name in columns if not name.startswith("doubtful_")]
    assert [name for name in columns if f"`{name.removesuffix('_mm')}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
