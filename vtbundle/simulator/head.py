"""Paint a whole head around the vocal tract's curves.

Variety matters more than realism here: whatever a scanner may show or hide is painted with a
random strength, so that a network cannot come to rely on it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from vtbundle.anatomy import CHAINS
from vtbundle.geometry import along, arc_length
from vtbundle.simulator.canvas import Canvas, band, blob, ellipse, offset
from vtbundle.simulator.rims import room
from vtbundle.simulator.speaker import Curves, bump, place, spline
from vtbundle.simulator.tissues import Tissues, smooth_noise

_BOTTOM = 260.0


class HeadPainter:
    """Paints one frame. Frames painted from equal generators show the same head.

    `blur` holds the curves at other moments of the frame, if it takes long enough to blur them.
    """

    def __init__(
        self,
        speaker: Curves,
        curves: Curves,
        tissue: Tissues,
        shape: tuple[int, int],
        to_pixels: Callable[[np.ndarray], np.ndarray],
        rng: np.random.Generator,
        blur: Sequence[Curves] = (),
    ) -> None:
        self.speaker, self.curves, self.rng, self.shape = speaker, curves, rng, shape
        self.tissue, self.moments = tissue, [curves, *blur]
        # A brightness may spill into the air beside its tissue, but not into one that it touches.
        self.room = {
            name: room(curves[name], *(curves[other] for other in others))
            for name, others in (
                ("tongue", ("palate", "velum", "pharynx")),
                ("velum", ("pharynx",)),
                ("lower_lip", ("upper_lip",)),
            )
        }
        self.signal = Canvas(shape, to_pixels, self.tissue.muscle)
        self.solid = Canvas(shape, to_pixels, 0.0)
        self.grain = smooth_noise(rng, shape, rng.uniform(2.5, 5))
        self.blotches = smooth_noise(rng, shape, rng.uniform(5, 10), rng.uniform(7, 20))
        self.vault, self.bridge = speaker["pharynx"][0], speaker["nose"][0]
        wall = speaker["pharynx"]
        self.lean = rng.normal(0.2, 0.12)
        self.spine = spline(
            [
                wall[12] + (rng.uniform(10, 18), 0),
                wall[24] + (rng.uniform(10, 17), 0),
                wall[-1] + (rng.uniform(11, 16), 0),
                self._below(wall[-1] + (14, 0)),
            ],
            40,
        )

    def paint(self) -> np.ndarray:
        """Return the head's signal, free of anything that a scanner adds."""
        self._skull_and_neck()
        self._spine()
        self._nose_and_palate()
        self._larynx()
        self._mouth()
        self._partial_volumes()
        self._seams()
        signal, spread = self.signal.image, self.rng.uniform(0.01, (0.14, 0.14))
        # At some echo times fat and water cancel, which draws a dark line where tissues meet.
        ink = max(self.rng.uniform(-5, 2.5), 0)
        edges = np.hypot(*np.gradient(signal)) / (signal + 0.2) if ink else 0
        texture = np.exp(spread[0] * self.grain + spread[1] * self.blotches - ink * edges)
        return signal * self.solid.image * texture.astype(np.float32)

    def _spill(self, name: str, most: float) -> np.ndarray:
        return np.minimum(self.room[name] / 2, most)

    def _below(self, point: np.ndarray) -> np.ndarray:
        return np.array([point[0] + self.lean * (_BOTTOM - point[1]), _BOTTOM])

    def _near(self, value: float, spread: float = 0.2) -> float:
        return float(value * np.exp(self.rng.normal(0, spread)))

    def _skull_and_neck(self) -> None:
        rng, tissue, signal, curves = self.rng, self.tissue, self.signal, self.curves
        uniform, bridge, spine = rng.uniform, self.bridge, self.spine
        size = uniform(0.9, 1.1, 2)
        dome = np.array(
            [(-1, -22), (16, -62), (62, -92), (122, -90), (172, -50), (186, 2), (168, 48)]
        )
        dome = bridge + dome * size + rng.normal(0, 2.5, dome.shape)
        nape = spine[8] + (uniform(48, 78), 0)
        back = [nape, spine[18] + (uniform(55, 90), 0), spine[-1] + (uniform(80, 150), 0)]
        scalp = spline([bridge, bridge + (3, -7), *dome, *back], 90)

        glottis, arytenoid = curves["epiglottis"][-1], curves["arytenoid"]
        foot = curves["trachea"][0]
        lowest = np.array(
            [max(glottis[0] + 3, foot[0] + uniform(6, 14)), max(glottis[1] + 20, foot[1])]
        )
        self.windpipe = np.array([glottis + (uniform(1, 6), 10), lowest, self._below(lowest)])
        rear = self.windpipe + (uniform(11, 18), 0)
        cavity = curves["nasal_cavity"]
        self.solid.add(
            np.vstack([scalp, rear[::-1], arytenoid[::-1], curves["pharynx"][::-1], cavity[7:]])
        )
        self.throat = np.vstack([self._below(foot - (uniform(0, 40), 0)), curves["trachea"]])
        for moment in self.moments:
            upper = [moment[name] for name in CHAINS["upper"]]
            lower = [self.throat, *(moment[name] for name in CHAINS["lower"][1:]), self.windpipe]
            for chain in (upper, lower):
                self.solid.add(np.vstack(chain), 1 / len(self.moments))

        for depth in uniform(12, 50, 4):
            streak = band(scalp[58:], -depth, -depth - uniform(1, 6))
            signal.paint(streak, tissue.fat * (1 + 0.2 * self.grain), uniform(0, 0.8))
        signal.paint(band(scalp, 3, -np.linspace(4, uniform(5, 16), 90)), self._near(tissue.fat))
        vault = self.vault
        base = [spine[0] + (42, -8), spine[0] + (12, -14), vault + (16, -24), vault + (-8, -36)]
        skull = np.vstack([offset(scalp, -5)[5:60], base, bridge + (24, -13)])
        centre = skull.mean(0)
        signal.paint(skull, tissue.bone)
        signal.paint(band(skull[:57], -2, -uniform(3, 6)), tissue.marrow, uniform())
        signal.paint(centre + 0.93 * (skull - centre), tissue.fluid)
        folds = 1 + uniform(0, 0.25) * np.tanh(2 * self.grain + self.blotches)
        signal.paint(centre + uniform(0.86, 0.92) * (skull - centre), tissue.brain * folds)
        signal.paint(ellipse(centre + (0, -2), 34, 15), self._near(tissue.brain), 0.8)
        signal.paint(ellipse(centre + (-2, 2), 24, 7), tissue.fluid, uniform())
        signal.paint(ellipse(spine[0] + (48, -36), 26, 21), tissue.fluid, uniform())
        signal.paint(ellipse(spine[0] + (49, -36), 23, 18), self._near(tissue.brain) * folds)

    def _spine(self) -> None:
        rng, tissue, signal, spine = self.rng, self.tissue, self.signal, self.spine
        uniform, vault = rng.uniform, self.vault
        canal = np.vstack([spine[0] + (2, -50), spine[0] + (2, -22), spine])
        half = uniform(6, 8.5)
        signal.paint(band(canal, half, half + uniform(12, 17)), tissue.fluid)
        signal.paint(band(canal, half + 3, half + uniform(9, 12)), tissue.brain)
        signal.paint(ellipse(spine[0] + (15, -42), 11, 14), tissue.brain)
        signal.paint(band(spine, -half - uniform(0.5, 2), half + 1), tissue.bone, uniform(0.2, 1))
        pitch, start = uniform(15, 20), uniform(22, 34)
        edges = along(spine, start + pitch * np.arange(-1, 10))
        edges[0] = spine[0]
        body = self._near(tissue.marrow, 0.25)
        for upper, lower in zip(edges, edges[1:], strict=False):
            step = (lower - upper) / (np.hypot(*(lower - upper)) + 1e-9)
            signal.paint(band(np.array([upper + 3 * step, lower - 3 * step]), -half, half), body)
            disc = np.array([lower - 1.8 * step, lower + 1.8 * step])
            signal.paint(band(disc, -half, half), tissue.disc)
            process = ellipse(lower + (half + 26, -4), uniform(6, 13), 3.5, 25)
            signal.paint(process, (body + tissue.bone) / 2, uniform(0.3, 1))
        signal.paint(ellipse(spine[0] + (-6, 1), 3, 5), tissue.bone, uniform())
        clivus = blob([vault + (2, -5), vault + (8, -26), spine[0] + (3, -13), vault + (14, -5)])
        signal.paint(clivus, tissue.bone, uniform(0.3, 1))
        signal.paint(clivus.mean(0) + 0.75 * (clivus - clivus.mean(0)), self._near(tissue.marrow))
        wall = self.curves["pharynx"]
        thickness = uniform(1.5, 6) + uniform(0, 8) * bump(len(wall), 0.12, 0.1)[:, 0]
        signal.paint(band(wall, thickness, thickness + uniform(1, 3)), tissue.fat, uniform() ** 2)
        signal.paint(band(wall, thickness, thickness + uniform(1, 2)), tissue.bone, uniform() ** 3)
        lining = self._near(0.95 * tissue.mucosa, 0.3)
        signal.paint(band(wall, -2, thickness), lining, uniform(0.3, 1))

    def _nose_and_palate(self) -> None:
        rng, tissue, signal, curves = self.rng, self.tissue, self.signal, self.curves
        uniform, palate, cavity = rng.uniform, curves["palate"], curves["nasal_cavity"]
        spine_front, spine_back = curves["ANS"][0], curves["PNS"][0]
        floor = spine_front + (uniform(-6, -2), uniform(-8, -3))
        nose = np.vstack([offset(curves["nose"], 3)[:-3], floor, cavity])
        # The slice holds the septum, the air beside it, or some of each.
        mottle = uniform(0.05, 0.4) * self.blotches + uniform(0, 0.55) ** 2 * self.grain
        septum = np.clip(uniform(0.2, 1.15) + mottle, 0.03, 1.4)
        signal.paint(nose, tissue.mucosa * septum)
        for _ in range(3):
            at = floor + uniform((-8, -34), (45, -5))
            air = ellipse(at, uniform(5, 20), uniform(1.5, 6), uniform(-10, 35))
            self.solid.paint(air, 0.0, uniform() ** 2)
        sinus = self.vault + uniform((-16, -24), (-2, -14))
        self.solid.paint(
            ellipse(sinus, uniform(9, 19), uniform(7, 12), 20), 0.0, min(uniform(0.3, 2), 1)
        )
        self.solid.paint(band(cavity[7:17], -1, -uniform(3, 16)), 0.0, min(uniform(0, 1.3), 1))
        self.solid.paint(ellipse(self.bridge + (13, -19), 4, uniform(5, 12), 15), 0.0, uniform())
        skin = self._near((tissue.fat + tissue.muscle) / 2)
        signal.paint(
            band(curves["nose"], -2, np.linspace(3, uniform(3, 8), 27)), skin, uniform(0.4, 1)
        )
        nostril = ellipse(curves["nose"][-5] + (2, -uniform(4, 9)), uniform(4, 9), 2.5, -15)
        self.solid.paint(nostril, 0.0, uniform() ** 2)

        velum = curves["velum"]
        glands = self._near(0.6 * tissue.mucosa + 0.5 * tissue.muscle, 0.25)
        signal.paint(offset(velum, -self._spill("velum", 1.5)), glands)
        core = (velum[:20] + velum[:-21:-1]) / 2
        signal.paint(band(core, -uniform(1, 4), 0.5), tissue.fat, uniform(0, 0.7))
        signal.paint(band(core[5:], 0.5, 2.5), tissue.muscle * 0.7, uniform(0, 0.7))
        # The aponeurosis carries the bone's dark line on into the velum, on either of its faces.
        for face in (velum[: int(uniform(3, 12))], velum[-int(uniform(3, 9)) :]):
            sheet = band(face, -0.3, uniform(0.8, 2.5))
            signal.paint(sheet, tissue.bone, max(uniform(-0.6, 0.9), 0))
        lining = offset(palate, np.linspace(uniform(1, 5), uniform(0.1, 2.6), len(palate)))[5:]
        top = np.array(
            [spine_back + (uniform(-1, 5), -1.5), lining[10] + (0, -uniform(3, 6)), floor]
        )
        # The gum and the palate's lining are thin, and often far dimmer than the tongue.
        gum = self._near(tissue.mucosa) * min(uniform(0.2, 1.4), 1)
        signal.paint(band(palate[3:], -2, 5), gum, uniform(0.7, 1))
        root = offset(curves["upper_lip"], 0.3)[-1]
        bone = np.vstack([root, palate[3] + (0, 1), lining, top, spine_front + (-3, 4)])
        signal.paint(bone, tissue.bone, uniform(0.6, 1))
        marrow = ellipse(spine_front + (uniform(3, 8), -1), uniform(4, 10), uniform(2, 4.5), -20)
        signal.paint(marrow, self._near(tissue.marrow), uniform())
        signal.paint(band(lining[7:], 1, uniform(1.5, 3.5)), tissue.marrow, uniform())
        lip = np.vstack(
            [offset(curves["upper_lip"], -1)[:-1], root, spine_front + (-3, 4), floor + (-2, 2)]
        )
        self.lips = self._near(0.5 * tissue.fat + 0.55 * tissue.muscle, 0.15)
        signal.paint(lip, self.lips * min(uniform(0.5, 2), 1))
        signal.paint(ellipse(lip[:-2].mean(0), 2.5, 6, 10), tissue.muscle, uniform(0, 0.9))

    def _larynx(self) -> None:
        tissue, signal, curves, uniform = self.tissue, self.signal, self.curves, self.rng.uniform
        epiglottis = curves["epiglottis"]
        signal.paint(band(self.throat, 2, -uniform(2, 7)), tissue.fat, uniform(0.1, 1))
        signal.paint(band(epiglottis, 1, -2.5), self._near(0.85 * tissue.mucosa, 0.3))
        pad = np.vstack([offset(epiglottis, -2)[16:], curves["hyoid"][1], epiglottis[0]])
        signal.paint(pad, tissue.fat, uniform(0.1, 1))
        cartilage = ellipse(epiglottis[-1] + (-4, 1), 2, uniform(5, 10), -15)
        signal.paint(cartilage, tissue.bone, uniform())
        hyoid = curves["hyoid"].mean(0)
        signal.paint(ellipse(hyoid, 4, 6, 30), tissue.bone, uniform(0.1, 1))
        signal.paint(ellipse(hyoid, 2.5, 4.2, 30), tissue.marrow, uniform())

    def _mouth(self) -> None:
        tissue, signal, curves, uniform = self.tissue, self.signal, self.curves, self.rng.uniform
        tongue, incisor, jaw, lip = (curves[n] for n in ("tongue", "incisor", "jaw", "lower_lip"))
        hyoid, origin = curves["hyoid"].mean(0), incisor[19]
        top = tongue[place("tongue", "TT") :]
        muscle = self._near(tissue.muscle * 1.05, 0.1)
        spill = self._spill("tongue", 1.5)
        signal.paint(np.vstack([offset(tongue, spill)[:-2], hyoid + (2, -7), incisor[16:]]), muscle)
        spill = spill[-len(top) :]
        marbling = 0.5 * muscle + 0.5 * tissue.fat
        inner = origin + uniform(0.55, 0.8) * (top - origin)
        crescent = np.vstack([offset(top, spill - max(uniform(-2, 5), 0)), inner[::-1]])
        signal.paint(crescent, marbling * (1 + uniform(0.05, 0.35) * self.grain), uniform())
        layer = uniform(3, 7)
        signal.paint(band(top[4:], -layer, -layer - uniform(1, 3)), 0.7 * muscle, uniform() ** 2)
        for first, reach, length in self.rng.uniform((0, 0.35, 8), (35, 0.85, 30), (3, 3)):
            arc = origin + reach * (top[int(first) : int(first + length)] - origin)
            width = uniform(0.7, 2) * bump(len(arc), 0.5, 0.3)[:, 0]
            signal.paint(band(arc, -width, width), uniform(0.2, 1.5) * muscle, uniform() ** 2)
        strength = uniform(0, 0.75) ** 2
        for at in self.rng.integers(6, len(top) - 6, self.rng.integers(4, 12)):
            fibre = np.vstack([origin, origin + 0.88 * (top[at : at + 2] - origin)])
            signal.paint(fibre, tissue.fat if at % 2 else 0.6 * muscle, strength)
        signal.paint(ellipse(origin + (7, -3), 9, 4, -25), 0.55 * muscle, uniform())
        skin = self._near(1.1 * tissue.mucosa)
        signal.paint(band(top, spill, -uniform(1, 2.5)), skin, uniform(0, 0.8))
        floor = np.linspace(incisor[17], hyoid, 6)
        signal.paint(band(floor, 3, uniform(4, 7)), tissue.fat, uniform(0, 0.8))
        signal.paint(band(floor, -4, -uniform(5, 7)), 0.5 * muscle, uniform(0, 0.8))
        depth = np.interp(np.linspace(0, 1, len(jaw)), [0, 0.4, 1], uniform((2, 3, 4), (9, 12, 9)))
        signal.paint(band(jaw, 2, -depth), self._near(tissue.fat, 0.15), uniform(0.4, 1))
        signal.paint(
            np.vstack([offset(lip, self._spill("lower_lip", 1)), incisor[:10], jaw[-6:]]), self.lips
        )
        signal.paint(ellipse(lip.mean(0) + (1, 3), 2.5, 7, -25), tissue.muscle, uniform(0, 0.9))

        # The U of the incisor holds dark cortex around marrow, and a little gum.
        socket = incisor[3:]
        signal.paint(socket, self._near(0.5 * tissue.marrow + 0.3 * tissue.fat, 0.3))
        self.solid.paint(socket, 1.0, uniform(0, 0.55) ** 2)
        bone = incisor[int(uniform(4, 8)) : int(uniform(22, 27))]
        marrow = bone.mean(0) + uniform((0.4, 0.6), (0.75, 0.9)) * (bone - bone.mean(0))
        self.solid.paint(marrow, 1.0, min(uniform(0.1, 1.6), 1))

    def _seams(self) -> None:
        """Mark contacts: trapped air and dry skin leave a dim line, and saliva a bright one."""
        uniform = self.rng.uniform
        for name, widest_mm in (("tongue", 2.2), ("velum", 0.7), ("lower_lip", 4.5)):
            half = uniform(0.15, 0.5) * widest_mm * np.exp(-((self.room[name] / widest_mm) ** 2))
            seam = band(self.curves[name], -half, half)
            self.signal.paint(seam, self.tissue.fluid, max(uniform(-3, 1), 0))
            self.solid.paint(seam, 0.0, max(uniform(-0.15, 0.9), 0))

    def _partial_volumes(self) -> None:
        """Add what a thick slice catches of the tissue beside the airway."""
        curves, solid, uniform = self.curves, self.solid, self.rng.uniform
        glottis = np.array([curves["epiglottis"][-1], curves["arytenoid"][-1]])
        solid.paint(band(glottis, 1, -uniform(4, 10)), 1.0, uniform(0, 0.95))
        vestibule = np.vstack(
            [curves["epiglottis"][int(uniform(12, 22)) :], curves["arytenoid"][::-1]]
        )
        solid.paint(vestibule, 1.0, uniform(0, 0.75) ** 2)
        tongue, wall = curves["tongue"], curves["pharynx"]
        solid.paint(band(tongue[14:], -1, uniform(1, 4)), 1.0, uniform(0, 0.6) ** 2)
        solid.paint(np.vstack([tongue[:14], curves["incisor"][-4]]), 1.0, uniform(0, 0.9) ** 2)
        solid.paint(np.vstack([tongue[-9:], curves["epiglottis"][:9]]), 1.0, uniform(0, 0.9) ** 2)
        pharynx = np.vstack([wall, tongue[:-36:-1], curves["velum"][-1]])
        solid.paint(pharynx, 1.0, max(uniform(-1.2, 0.55), 0))
        tonsil = along(wall, uniform(0.3, 0.8) * arc_length(wall)[-1]) - (8, 0)
        solid.paint(ellipse(tonsil, 9, uniform(8, 20)), 1.0, uniform(0, 0.55) ** 2)
        choana = np.vstack([curves["nasal_cavity"][:8], wall[:5], curves["velum"][-6:]])
        solid.paint(choana, 1.0, uniform(0, 0.7) ** 2)
        # A slice that is slightly off the midline loses much of the uvula and the epiglottis.
        for tip in (curves["velum"][22], curves["epiglottis"][8]):
            solid.paint(ellipse(tip, 6, 8), 0.0, uniform(0, 0.85) ** 3)
        # The slice cuts the lips' rounded edges thinly, so that they may fade towards each other.
        depth, loss = uniform(0.5, 2), max(uniform(-0.5, 0.7), 0)
        for lip, side in ((curves["upper_lip"][11:], 1), (curves["lower_lip"][9:], -1)):
            solid.paint(band(lip, 0, side * depth * bump(len(lip), 0.5, 0.35)[:, 0]), 0.0, loss)
        corner = np.vstack([curves["upper_lip"][-7:], curves["lower_lip"][:-8:-1]])
        solid.paint(corner, 1.0, uniform(0, 0.55) ** 2)
