import json

import numpy as np
import pytest

from vtbundle import ARTICULATORS, LANDMARKS, Tracing, VtbundleError, load_tracing, save_tracing


@pytest.mark.parametrize("seed", range(10))
def test_any_partial_tracing_comes_back_whole(tmp_path, seed):
    rng = np.random.default_rng(seed)
    frames = int(rng.integers(1, 5))

    def some(names, *shape):
        values = {
            name: rng.uniform(0, 500, (frames, *shape)) for name in names if rng.random() < 0.5
        }
        return {name: np.where(v < 50, np.nan, v) for name, v in values.items()}

    saved = Tracing(
        frame_count=frames,
        frame_shape=(20, 28),
        contours=some(ARTICULATORS, rng.integers(2, 30), 2),
        landmarks=some(LANDMARKS, 2),
        confidence=some(LANDMARKS),
        contour_confidence=some(ARTICULATORS),
        doubtful=rng.random(frames) < 0.5 if seed % 4 else None,
        doubts={"velum": rng.random(frames) < 0.5, "UT": rng.random(frames) < 0.5},
        spacing_mm=(1.1, 2.2) if seed % 2 else None,
        time_s=rng.random(frames) if seed % 3 else None,
        provenance={"by": "Zoë", "seed": [seed]},
    )
    save_tracing(saved, tmp_path / "t.npz")
    np.testing.assert_equal(vars(load_tracing(tmp_path / "t.npz")), vars(saved))


def write_by_hand(path, version, **more):
    header = {"format": "vtbundle.tracing", "version": version, "frame_count": 1}
    header |= {"frame_shape": [20, 28], "spacing_mm": [2, 3], "provenance": {}}
    arrays = {"landmarks/TT": [[4.5, 6]], "contours/tongue": [[[1, 2], [3, 4]]], "time_s": [0.0]}
    np.savez(path, header=json.dumps(header), **arrays, **more)
    return path


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_version_as_documented_opens(tmp_path, version):
    tracing = load_tracing(write_by_hand(tmp_path / "t.npz", version))
    assert tracing.landmarks["TT"].tolist() == [[4.5, 6]]
    assert tracing.contours["tongue"].tolist() == [[[1, 2], [3, 4]]]
    assert (tracing.frame_shape, tracing.spacing_mm) == ((20, 28), (2, 3))
    assert (
        tracing.doubtful is tracing.confirmed is tracing.placed_by is None
        and not tracing.contour_confidence
    )


def test_in_version_3_a_doubtful_frame_doubts_every_part(tmp_path):
    tracing = load_tracing(write_by_hand(tmp_path / "t.npz", 3, doubtful=[True]))
    assert tracing.doubtful[0] and tracing.doubt("UT")[0] and tracing.doubted(0) == ["tongue"]


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    with pytest.raises(VtbundleError, match="t.npz.*version 5. Upgrade"):
        load_tracing(write_by_hand(tmp_path / "t.npz", 5))


def test_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "pickle.npz", header=np.array({}, object))
    (tmp_path / "cut.npz").write_bytes(write_by_hand(tmp_path / "t.npz", 1).read_bytes()[:500])
    for name in ("pickle.npz", "cut.npz", "missing.npz"):
        with pytest.raises(VtbundleError, match=f"{name} is no readable tracing"):
            load_tracing(tmp_path / name)
