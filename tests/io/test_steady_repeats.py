"""A converter's steady beat finds the new images that compression has all but hidden."""

import numpy as np
import pytest

from vtbundle.io.repeats import new_frames


def converted(images, copies):
    """Return which image each frame shows, and the frames. Some images barely differ."""
    random = np.random.default_rng(0)
    moves = np.where(random.random(images) < 0.12, 0.3, random.uniform(4, 12, images))
    clean = (random.normal(size=(images, 16, 16)) * moves[:, None, None]).cumsum(0)
    shown = (np.arange(int(images * copies)) / copies).astype(int)
    return shown, clean[shown] + random.normal(0, 0.4, (len(shown), 16, 16))


@pytest.mark.parametrize(
    ("images", "copies"),
    [(40, 2), (40, 4), (40, 5 / 3), (40, 1.25), (1500, 29.97 / 23.18), (1500, 25 / 12.07)],
)
def test_each_image_is_found_once(images, copies):
    shown, frames = converted(images, copies)
    found = shown[new_frames(frames)]
    assert found.shape == (shown[-1] + 1,)
    assert np.mean(found == np.arange(len(found))) > 0.99  # A faint one may be a frame early.


@pytest.mark.parametrize("images", [12, 40, 400])
def test_pauses_are_no_copies(images):
    kept = np.random.default_rng(1).random(images) < 0.7
    assert new_frames(converted(images, 1)[1][kept]) is None
