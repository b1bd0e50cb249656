from dataclasses import replace

import numpy as np

from vtbundle import Tracing
from vtbundle.contours.corrections import frames_to_review, merged


def tips(x, **more):
    marks = {"TT": np.c_[x, np.zeros(len(x))]}
    return Tracing(frame_count=len(x), frame_shape=(20, 20), landmarks=marks, **more)


def test_review_takes_unsure_frames_that_differ_and_none_that_is_confirmed():
    doubtful = np.arange(8) < 6
    rated = {"TT": [0.1, 0.2, 0.2, 0.3, 0.3, 0.3, 0.9, 0.9]}
    tracing = tips([0, 0.1, 0.2, 5, 5.1, 10, 18, 19], doubtful=doubtful, confidence=rated)
    assert frames_to_review(tracing, 3) == [0, 3, 5]
    assert frames_to_review(replace(tracing, confirmed=np.arange(8) == 5), 2) == [0, 3]


def test_merging_keeps_who_placed_each_frame():
    model = tips(
        [1, 1, 1], provenance={"origin": "model", "bundle": "b", "weights_sha256": "f" * 64}
    )
    own = tips([2, 2, 2], placed_by=["", "person: anna", ""], confirmed=[False, True, False])
    both = merged(model, own, own.corrected)
    assert both.landmarks["TT"][:, 0].tolist() == [1, 2, 1]
    assert both.placed_by.tolist() == ["model: b ffffffff", "person: anna", "model: b ffffffff"]
    assert both.corrected.tolist() == both.labels.traced.tolist() == [False, True, False]
