"""Move a speaker's articulators into a posture, stopping each at contact."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from vtbundle.anatomy import CHAINS
from vtbundle.geometry import along, apply_affine, arc_length, ray_lengths, similarity
from vtbundle.simulator.posture import Posture
from vtbundle.simulator.speaker import Curves, bump, place

_CONDYLE = np.array([85.0, -35.0])
_TS, _TT, _ET = place("tongue", "TS"), place("tongue", "TT"), place("epiglottis", "ET")


def articulate(speaker: Curves, posture: Posture) -> Curves:
    """Return the speaker's curves in the posture."""
    curves = {name: curve.copy() for name, curve in speaker.items()}
    for move in (_move_jaw, _move_larynx, _move_lips, _move_velum, _move_tongue, _move_epiglottis):
        move(curves, posture)
    lower = CHAINS["lower"]
    curves["incisor"][[0, -1]] = curves["lower_lip"][-1], curves["tongue"][0]
    curves[lower[0]][-1] = curves[lower[1]][0]
    return curves


def _ramp(curve: np.ndarray, shares: list[float], weights: list[float]) -> np.ndarray:
    return np.interp(np.linspace(0, 1, len(curve)), shares, weights)[:, None]


def _wall_x(curves: Curves, y: np.ndarray) -> np.ndarray:
    pharynx = curves["pharynx"]
    return np.interp(y, np.maximum.accumulate(pharynx[:, 1]), pharynx[:, 0])


def _move_jaw(curves: Curves, posture: Posture) -> None:
    turn = similarity(1, -np.degrees(posture.jaw_down / 82), _CONDYLE + (posture.jaw_back, 0))
    shares = {
        "jaw": _ramp(curves["jaw"], [0, 0.5], [0, 1]),
        "tongue": _ramp(curves["tongue"], [0.2, 1], [1, 0]),
    }
    for name in ("jaw", "lower_lip", "incisor", "tongue", "mandible", "LT"):
        moved = apply_affine(turn, curves[name] - _CONDYLE)
        curves[name] += shares.get(name, 1.0) * (moved - curves[name])


def _move_larynx(curves: Curves, posture: Posture) -> None:
    shift = np.array([0.1, 1]) * posture.larynx_down
    curves["arytenoid"] += shift
    curves["hyoid"] += 0.6 * shift
    curves["pharynx"] += _ramp(curves["pharynx"], [0.4, 1], [0, 1]) * shift
    curves["tongue"] += _ramp(curves["tongue"], [0.6, 1], [0, 0.6]) * shift
    curves["epiglottis"] += _ramp(curves["epiglottis"], [0.3, 1], [0.6, 1]) * shift


def _move_lips(curves: Curves, posture: Posture) -> None:
    upper, lower = curves["upper_lip"], curves["lower_lip"]
    upper_share = _ramp(upper, [0, 0.45, 0.75, 1], [0, 1, 1, 0.35])
    lower_share = _ramp(lower, [0, 0.35, 0.75, 1], [0, 0.8, 1, 0.7])
    upper_before, lower_before = upper[-1].copy(), lower[-1].copy()
    upper += upper_share * (-0.8 * posture.lips_forward, -0.35 * posture.lips_apart)
    lower += lower_share * (posture.lip_tucked - posture.lips_forward, 0.65 * posture.lips_apart)
    # The lower lip lies behind the upper, and must come forward to meet it.
    behind = lower[lower[:, 1].argmin(), 0] - upper[upper[:, 1].argmax(), 0] - posture.lip_tucked
    meeting = min(posture.lips_closed, 1) * (behind - 1.5 * np.tanh(behind / 6))
    lower[:, 0] -= 0.75 * meeting * lower_share[:, 0]
    upper[:, 0] += 0.25 * meeting * upper_share[:, 0]
    gap = lower[:, 1].min() - upper[:, 1].max()
    # Lips that are meant to be open leave room for a vowel.
    closing = gap - max(gap, 2.5) * max(1 - posture.lips_closed, 0)
    closing += 8 * max(posture.lips_closed - 0.88, 0)
    upper[:, 1] += 0.3 * closing * upper_share[:, 0]
    lower[:, 1] -= 0.7 * closing * lower_share[:, 0]
    # Lips that would overlap flatten against each other, along a line that rises inwards.
    upper_height, lower_height = upper @ (0.12, 1), lower @ (0.12, 1)
    seam = (upper_height.max() + lower_height.min()) / 2
    upper[:, 1] -= np.maximum(upper_height - seam, 0)
    lower[:, 1] += np.maximum(seam - lower_height, 0)
    curves["palate"] += _ramp(curves["palate"], [0, 0.15], [1, 0]) * (upper[-1] - upper_before)
    curves["incisor"] += _ramp(curves["incisor"], [0, 0.3], [1, 0]) * (lower[-1] - lower_before)


def _move_velum(curves: Curves, posture: Posture) -> None:
    velum = curves["velum"]
    root = (velum[0] + velum[-1]) / 2
    arm = (velum - root) @ [1, 1j]
    reach = np.abs(arm) - np.abs(arm[0])
    reach = np.clip(reach / reach.max(), 0, 1)
    raised = posture.velum_raised
    turn = -(0.15 if raised > 0 else 0.33) * raised * np.minimum(2.5 * reach, 1)
    arm = arm * np.exp(1j * (turn + 0.04 * posture.velum_curl * reach**3))
    velum[:] = root + np.c_[arm.real, arm.imag]
    closing, share = np.clip(raised, 0, 1), np.minimum(1.35 * reach, 1)
    knee = np.exp(-0.5 * ((reach - 0.68) / 0.22) ** 2) * _ramp(velum, [0.4, 0.6], [0.75, 1])[:, 0]
    velum += closing * posture.velum_knee * knee[:, None] * (0.55, -0.85)
    wall = _wall_x(curves, velum[:, 1]) - posture.port_left
    room = (wall - velum[:, 0])[share > 0.6].min() + posture.velum_pressed
    velum[:, 0] += share * (min(room, 13) * closing if room > 0 else room)
    velum[:, 0] = np.minimum(velum[:, 0], wall - _ramp(velum, [0.42, 0.54], [3, 0])[:, 0])


def _outer_wall(curves: Curves) -> np.ndarray:
    """Return all that stops the tongue: teeth, palate, velum and, with room to spare, pharynx."""
    velum = curves["velum"][: place("velum", "VT") + 1]
    y = np.linspace(velum[:, 1].max() + 6, curves["pharynx"][-1, 1] + 30, 14)
    epiglottis = np.interp(y, curves["epiglottis"][_ET, 1] + np.array([-10, 0]), [0, 4.5])
    pharynx = np.c_[_wall_x(curves, y) - epiglottis, y]
    lower_edge, upper_edge = curves["LT"][0] + (1.5, 0), curves["UT"][0] + (2, -2)
    # Behind a deep overbite the tip has no room, and it would jump in and out of the recess.
    upper_edge[0] = max(upper_edge[0], lower_edge[0] - 0.6 * max(lower_edge[1] - upper_edge[1], 0))
    teeth = [curves["tongue"][0] + (-1, 60), curves["tongue"][0] + (-1, 2), lower_edge, upper_edge]
    return np.vstack([teeth, curves["palate"][4:], velum[1:], pharynx])


def _move_tongue(curves: Curves, posture: Posture) -> None:
    tongue = curves["tongue"]
    top, floor = tongue[_TT:], tongue[0]
    tip_before, end_before, count = top[0].copy(), top[-1].copy(), len(top)
    centre = (top[0] + top[-1]) / 2 + (0, 2)
    outwards = (top - centre) / np.hypot(*(top - centre).T)[:, None]
    wave = 3 * np.pi * np.linspace(0, 1, count)[:, None]
    ripple = posture.ripple_sine * np.sin(wave) + posture.ripple_cosine * np.cos(wave)

    top += _ramp(top, [0, 0.3, 0.7, 1], [0.6, 1, 1, 0.35]) * (posture.body_back, 0)
    top += _ramp(top, [0, 0.3, 0.55, 1], [0.2, 1, 1, 0]) * (0, posture.body_down)
    top += bump(count, 0.85, 0.15) * (posture.root_back, 0)
    top += outwards * (ripple * bump(count, 0.5, 0.35) - posture.blade_dip * bump(count, 0.2, 0.09))
    top -= outwards * posture.dorsum_dip * bump(count, 0.52, 0.09)
    hinge = top[count // 4]
    blade = (top - hinge) @ [1, 1j]
    blade *= np.exp(0.95j * posture.tip_curl * _ramp(top, [0, 0.25], [1, 0])[:, 0])
    top[:] = hinge + np.c_[blade.real, blade.imag]
    top += bump(count, 0, 0.13) * (posture.tip_back, posture.tip_down)
    top += bump(count, 0, 0.13) * (0, min(floor[1] - 5 - top[0, 1], 0))
    top += bump(count, 0, 0.16) * posture.tip_resting * (curves["LT"][0] + (2.5, 1) - top[0])
    palate = curves["palate"]
    target = along(palate, posture.tip_place * arc_length(palate)[-1]) + (-0.5, 1)
    pressed = np.array([-3, -7]) * max(posture.tip_closed - 1, 0)
    lift = min(posture.tip_closed, 1) * (target - top[round(posture.tip_behind * count)]) + pressed
    top += bump(count, posture.tip_behind, posture.tip_width) * lift

    radius = np.hypot(*(top - centre).T)
    outwards = (top - centre) / radius[:, None]
    limit = np.minimum(ray_lengths(centre, outwards, _outer_wall(curves)), radius + 22)
    limit -= posture.channel
    soft_limit = gaussian_filter1d(minimum_filter1d(limit, 3), 1.5, mode="nearest")
    hump = bump(count, posture.body_place, 0.14)[:, 0]
    room = np.maximum(soft_limit - radius, 0)
    radius += posture.body_closed * hump * np.average(room, weights=hump**8)
    filled = posture.mouth_filled * _ramp(top, [0, 0.55, 0.75], [1, 1, 0])[:, 0]
    filled += posture.domed * _ramp(top, [0, 0.14, 0.42, 0.62], [0, 1, 1, 0])[:, 0]
    radius += np.minimum(filled, 1) * np.maximum(soft_limit - radius, 0)
    radius += 6 * np.maximum(filled - 1, 0)
    excess = gaussian_filter1d(np.maximum(radius - soft_limit - 1, 0), 3, mode="nearest")
    radius = np.minimum(gaussian_filter1d(radius - excess, 0.8, mode="nearest"), limit)
    top[:] = centre + radius[:, None] * outwards

    # The underside is redrawn from the floor of the mouth, so that the tip stays round.
    moved = top[0] - tip_before
    depth = np.clip(0.7 - moved[1] / 14 - 0.5 * posture.mouth_filled, 0.25, 1.2)
    hollow = floor + depth * (tongue[_TS] - floor) + (0.55 * max(moved[0], 0), 0)
    hollow[1] = max(hollow[1], 0.4 * top[0, 1] + 0.6 * floor[1])
    onward = (top[0] - top[2]) / np.hypot(*(top[0] - top[2])) + (0.2, 0.9)
    onward -= posture.tip_curl * np.array([1.3, 0.2])
    reach = min(0.3 * np.hypot(*(hollow - top[0])), 0.4 * abs(hollow[1] - top[0, 1]))
    t = np.linspace(0, 1, _TT - _TS + 1)[:, None]
    bend = top[0] + (1 - 0.75 * posture.tip_pointed) * reach * onward
    tongue[_TS : _TT + 1] = (1 - t) ** 2 * hollow + 2 * t * (1 - t) * bend + t**2 * top[0]
    tongue[: _TS + 1] = np.linspace(floor, hollow, _TS + 1)
    under, edge = tongue[1:_TT], curves["LT"][0]
    tooth_x = np.interp(
        under[:, 1], edge[1] + [-4, 0, floor[1] - edge[1]], [*edge[0] + [-8, 1], floor[0]]
    )
    under[:, 0] = np.maximum(under[:, 0], tooth_x)
    curves["epiglottis"] += _ramp(curves["epiglottis"], [0.5, 1], [1, 0]) * (top[-1] - end_before)
    curves["hyoid"] += 0.7 * (top[-1] - end_before)


def _move_epiglottis(curves: Curves, posture: Posture) -> None:
    epiglottis, root = curves["epiglottis"], curves["tongue"][-24:]
    epiglottis[0] = root[-1]
    height = np.clip((root[-1, 1] - epiglottis[:, 1]) / 16, 0, 1.5)
    epiglottis[:, 0] += posture.epiglottis_back * height
    # Both faces move together, or a push from one side would fold it through the other.
    front, back = epiglottis[_ET::-1], epiglottis[_ET:]
    y = np.linspace(epiglottis[:, 1].min(), root[-1, 1] + 12, 24)
    front_x, back_x = (np.interp(y, np.maximum.accumulate(s[:, 1]), s[:, 0]) for s in (front, back))
    root_x = np.interp(y, np.maximum.accumulate(root[:, 1]), root[:, 0])
    push = np.minimum(0, _wall_x(curves, y) - back_x)
    push = np.where(y < root[-1, 1], np.maximum(push, root_x - front_x), 0)
    epiglottis[1:, 0] += np.interp(epiglottis[1:, 1], y, gaussian_filter1d(push, 1.0))
    epiglottis[1:, 0] = np.minimum(epiglottis[1:, 0], _wall_x(curves, epiglottis[1:, 1]))
