import numpy as np
import pytest

from vtbundle.measures.events import CONSTRICTIONS, find_events


def lip_events(gap, kind, period_s=0.001):
    gaps = dict.fromkeys(CONSTRICTIONS.values(), np.full(len(gap), np.nan))
    events = find_events(gaps | {"lip_aperture": np.array(gap, float)}, period_s, 1)
    return [event for event in events if event.kind == kind]


def test_a_closure_outlasts_a_flicker_but_not_an_opening_or_a_missing_frame():
    closures = lip_events([5, 0.5, 0, 0.4, 0, 3, 0, np.nan, 0, 0, 2, 0.3, 2], "closure")
    assert [(event.start, event.end) for event in closures] == [(2, 4), (6, 6), (8, 9)]


def test_a_cosine_gesture_has_its_textbook_landmarks():
    (gesture,) = lip_events(7 + 5 * np.cos(np.linspace(0, 2 * np.pi, 1001)), "gesture")
    fifth = 1000 * np.arcsin(0.2) / (2 * np.pi)
    frames = gesture.start, gesture.fastest, gesture.narrowest, gesture.end
    assert frames == pytest.approx((fifth, 250, 500, 1000 - fifth), abs=3)
    assert gesture.speed * 1000 == pytest.approx(10 * np.pi, rel=0.01)


def test_jitter_makes_no_gesture_and_noise_no_fault():
    rng = np.random.default_rng(0)
    assert not lip_events(8 + rng.normal(0, 0.3, 500), "gesture", 0.012)
    for event in lip_events(rng.uniform(0, 20, 500), "gesture", None):
        assert event.start <= event.fastest <= event.narrowest <= event.end
