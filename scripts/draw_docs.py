"""Draw the manual's pictures from a simulated speaker: docs/measures.svg and docs/report.png."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from playwright.sync_api import sync_playwright

import vtbundle
from vtbundle.contours.proximity import as_xy
from vtbundle.measures.measuring import measure
from vtbundle.simulator.articulation import articulate
from vtbundle.simulator.posture import Posture
from vtbundle.simulator.speaker import contour_points, draw_speaker

DOCS = Path(__file__).resolve().parents[1] / "docs"
# For each panel, the measures and where their names stand, in mm from the upper incisor.
PANELS = (
    {
        "lip_aperture": (-32, 14),
        "alveolar_gap": (-8, -36),
        "palatal_gap": (28, -44),
        "velar_gap": (55, -52),
        "velopharyngeal_gap": (92, -42),
        "pharyngeal_gap": (108, 18),
        "tongue_body_degree": (42, 18),
        "tongue_tip_degree": (22, 68),
    },
    {
        "lip_protrusion": (-30, 16),
        "jaw_opening": (-22, 52),
        "pharyngeal_depth": (72, -52),
        "velar_length": (112, -24),
        "velar_length_straight": (36, 14),
        "larynx_height": (46, 40),
    },
    {},
)


def draw_measures() -> None:
    posture = Posture(jaw_down=6, lips_apart=3, body_down=3, velum_raised=0.15, tip_down=2)
    points = contour_points(articulate(draw_speaker(np.random.default_rng(0), 0), posture))
    tracing = vtbundle.Tracing.from_points(
        vtbundle.Series(np.zeros((16, 16)), (1, 1)), points[None]
    )
    measures = measure(tracing)
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9}
    figure, axes = plt.subplots(1, 3, figsize=(13, 4.6), layout="constrained")
    pointer = {"arrowstyle": "-", "color": "0.5", "linewidth": 0.6}
    for ax, names in zip(axes, PANELS, strict=True):
        for lines in tracing.contours.values():
            ax.plot(*lines[0].T, color="0.55", linewidth=1)
        for number, (name, place) in enumerate(names.items()):
            line, colour = as_xy(measures.lines[name][0]), f"C{number + (number > 6)}"
            ax.plot(*line.T, color=colour, linewidth=2)
            middle = (line[(len(line) - 1) // 2] + line[len(line) // 2]) / 2
            ax.annotate(name, middle, place, color=colour, ha="center", arrowprops=pointer)
        ax.set(xlim=(-50, 130), ylim=(90, -78), aspect=1)
        ax.set_axis_off()
    for name in ("ANS", "PNS", "UT", "LT", "VT", "EG", "PL"):
        for ax in axes[1:]:
            ax.plot(*(at := tracing.landmarks[name][0]), "k.", markersize=4)
            ax.annotate(name, at, (2, 3), textcoords="offset points", size=7)
    centre, width = measures.tract.centre[0], measures.tract.width[0]
    across = 1j * np.gradient(centre) / np.abs(np.gradient(centre)) * width / 2
    axes[2].plot(centre.real, centre.imag, "C0", linewidth=2)
    axes[2].plot(
        *as_xy(np.stack([centre - across, centre + across])).transpose(2, 0, 1), "C1", lw=0.8
    )
    axes[2].annotate(
        "centreline, tract_length",
        as_xy(centre[12]),
        (36, 38),
        color="C0",
        ha="center",
        arrowprops=pointer,
    )
    axes[2].annotate(
        "width", as_xy((centre + across)[8]), (112, 30), color="C1", arrowprops=pointer
    )
    origin, back, up = (part[0] for part in measures.head)
    for name, way in (("head_x", 100 * back), ("head_y", 42 * up)):
        axes[2].annotate(
            name,
            as_xy(origin),
            as_xy(origin + way),
            arrowprops={"arrowstyle": "<-"},
            ha="center",
            va="center",
        )
    figure.savefig(DOCS / "measures.svg", metadata={"Date": None, "Creator": None})


def draw_report() -> None:
    series, _ = vtbundle.simulate(20, frames=150, fps=50, spacing_mm=1.5)
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        vtbundle.write_results(series, vtbundle.trace(series), folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 880})
        page.goto(Path(folder, "report.html").as_uri())
        page.evaluate("goTo(52)")
        page.screenshot(path=DOCS / "report.png")


if __name__ == "__main__":
    draw_measures()
    draw_report()
