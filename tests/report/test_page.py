import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import write_textgrid

from vtbundle import Series, Tracing, write_results
from vtbundle.report import sheets
from vtbundle.report.facts import Summary
from vtbundle.report.index import Entry, write_index
from vtbundle.series import SOUND_RATE

NAME = "<img src=x onerror=alert(1)>&$title+100%.png"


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
    write_results(series, tracing, tmp_path / NAME)
    return tmp_path / NAME / "report.html"


def test_a_report_stores_no_name(page_path):
    assert "onerror" not in page_path.read_text()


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


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        page, troubles = playwright.chromium.launch(executable_path=chromium).new_page(), []
        local = ("file:", "data:", "blob:")
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog.message))
        page.on("request", lambda r: r.url.startswith(local) or troubles.append(r.url))
        yield page
    assert troubles == []


@pytest.mark.external
def test_in_a_browser_the_overlay_sits_on_the_image_and_the_clip_plays(page, page_path):
    from playwright.sync_api import expect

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


@pytest.mark.external
def test_in_a_browser_sound_curves_labels_and_doubts_follow_the_cursor(page, tmp_path, clip):
    from playwright.sync_api import expect

    hum = (5000 * np.sin(np.arange(SOUND_RATE // 2) / 9)).astype(np.int16)
    label = "</script><script>alert(1)</script>"
    grid = write_textgrid(tmp_path / "a.TextGrid", {"phones": [(0, 0.3, label)]})
    tracing = clip[1].with_doubts({"upper_lip": np.arange(12) == 7})
    write_results(replace(clip[0], sound=hum), tracing, tmp_path, textgrid=grid)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate("data.tiers[0][0][2]") == label
    area = page.evaluate("byId('area').toDataURL()")
    page.click("#doubt")
    expect(page.locator("#position")).to_have_text("frame 7 · 0.280 s")
    assert page.evaluate("warning(7)") == "Doubtful: upper lip"
    marked = ["upper lip", "lip aperture", "lip protrusion", "tract length"]
    expect(page.locator("li.doubtful, .doubtful span")).to_have_text(marked)
    opening = 2 * np.hypot(*(tracing.landmarks["LT"] - tracing.landmarks["UT"])[7])
    expect(page.locator("label", has_text="jaw opening")).to_contain_text(f"{opening:.1f} mm")
    assert page.evaluate("byId('area').toDataURL()") != area
    page.click("#curves", position={"x": 39, "y": 50})
    expect(page.locator("#position")).to_have_text("frame 0 · 0.000 s")
    page.click("#play")
    expect(page.locator("#position")).to_have_text("frame 11 · 0.440 s")
    assert page.evaluate("sound.currentTime") >= 0.44


@pytest.mark.external
def test_in_a_browser_the_index_leads_to_a_still_with_its_measures(page, tmp_path, clip):
    from playwright.sync_api import expect

    name = Path("<b>a #1?")
    write_results(Series(clip[0].frames[0]), clip[1].of_frame(0), tmp_path / name)
    page.goto(write_index([Entry(name, Summary("1 of 1"))], [NAME], tmp_path).as_uri())
    expect(page.locator("#failures")).to_have_text(NAME)
    page.get_by_text(str(name)).click()
    expect(page.locator("#rulers")).to_be_checked()
    expect(page.locator("#transport")).to_be_hidden()


def test_the_index_spares_a_page_of_the_users(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert write_index([], [], tmp_path).name == "vtbundle-index.html"
