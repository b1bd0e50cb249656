"""Kinds of people that the shape model of healthy adults does not hold.

They are drawn to textbook proportions, and none has been checked against a patient's scan.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit


class Person(NamedTuple):
    """How someone departs from a healthy adult.

    Attributes:
        youth: From 0, grown up, to 1, about four years old.
        adenoids_mm: Thickness of the adenoid pad.
        velum_share: Length of the velum, as a share of the speaker's usual one.
        metal_mm: Radius within which dental work wipes out the signal.
    """

    youth: float = 0.0
    adenoids_mm: float = 0.0
    velum_share: float = 1.0
    metal_mm: float = 0.0


def draw_person(rng: np.random.Generator) -> Person:
    """Return a healthy adult two times in three."""

    def sometimes(chance: float, low: float, high: float, otherwise: float = 0.0) -> float:
        return rng.uniform(low, high) if rng.uniform() < chance else otherwise

    youth = sometimes(0.16, 0.2, 1)
    return Person(
        youth=youth,
        adenoids_mm=sometimes(0.7 if youth else 0.05, 3, 9),
        velum_share=sometimes(0.2 if youth else 0.07, 0.62, 0.9, 1.0),
        metal_mm=sometimes(0.08, 6, 17),
    )


def _beyond(distance: np.ndarray, softness: float) -> np.ndarray:
    return softness * np.logaddexp(0, distance / softness)


def as_child(points: np.ndarray, youth: float) -> np.ndarray:
    """Map head coordinates (N, 2) of an adult to a child's, keeping every contact.

    A child is smaller, with a short pharynx, a low face, a small nose and a large skull.
    """
    x, y = points.T
    shorter = _beyond(y + 10, 10) * (0.1 + 0.17 * expit((x - 45) / 15))
    taller = 0.28 * _beyond(-60 - y, 10)
    flatter = 0.3 * _beyond(-16 - x, 4) + 0.2 * _beyond(x - 110, 10)
    return (1 - 0.2 * youth) * (points + youth * np.c_[flatter, -shorter - taller])
