import shutil

import numpy as np
import pytest

from vtbundle import Series, Tracing
from vtbundle.report import sheets
from vtbundle.report.page import write_report

NAME = "<img src=x onerror=alert(1)>&$title.png"


@pytest.fixture
def page_path(tmp_path):
    """Two oblong frames, each with one bright pixel and a landmark on it."""
    frames = np.zeros((2, 20, 40), np.uint8)
    frames[0, 4:7, 9:12] = frames[1, 14:17, 29:32] = 255
    series = Series(frames, (1, 1.5), [0, 0.25], NAME)
    tracing = Tracing(
        frame_count=2,
        frame_shape=(20, 40),
        landmarks={"TT": [[10, 5], [30, 15]]},
        spacing_mm=series.spacing_mm,
        time_s=series.time_s,
    )
    write_report(series, tracing, tmp_path / "report.html")
    return tmp_path / "report.html"


def test_a_file_name_stays_text(page_path):
    page = page_path.read_text()
    assert "<img" not in page and "&lt;img src=x onerror=alert(1)&gt;&amp;$title.png" in page


def test_a_long_clip_is_shown_smaller_and_then_thinned(monkeypatch):
    monkeypatch.setattr(sheets, "_PIXEL_BUDGET", 100_000)
    layouts = [sheets.contact_sheets(Series(np.ones((n, 100, 200)))) for n in (5, 20, 100)]
    assert [(s["tile"], s["stride"]) for s in layouts] == [
        ((200, 100), 1),
        ((100, 50), 1),
        ((84, 42), 4),
    ]


CENTRE_OF_LIGHT = """() => {
  const view = document.getElementById("view");
  const { data } = view.getContext("2d").getImageData(0, 0, view.width, view.height);
  let x = 0, y = 0, count = 0;
  for (let i = 0; i < data.length / 4; i++) if (data[4 * i] > 128) {
    x += i % view.width + 0.5; y += Math.floor(i / view.width) + 0.5; count++;
  }
  return [x / count / view.width * 40 - 0.5, y / count / view.height * 20 - 0.5];
}"""


@pytest.mark.external
def test_in_a_browser_the_overlay_sits_on_the_image_and_the_clip_plays(page_path):
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        troubles = []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or troubles.append(r.url))
        page.goto(page_path.as_uri())
        expect(page.locator("h1")).to_have_text(NAME)
        assert page.evaluate(CENTRE_OF_LIGHT) == pytest.approx([10, 5], abs=0.1)
        page.click("#play")
        expect(page.locator("#position")).to_have_text("frame 1 · 0.250 s")
        assert page.evaluate(CENTRE_OF_LIGHT) == pytest.approx([30, 15], abs=0.1)
        page.evaluate("pen.clearRect(0, 0, canvas.width, canvas.height); drawOverlay(1)")
        assert page.evaluate(CENTRE_OF_LIGHT) == pytest.approx([30, 15], abs=0.1)
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#position")).to_have_text("frame 0 · 0.000 s")
        assert troubles == []
