import numpy as np
import pytest

import core


def rod():
    z, y, x = np.indices((14, 48, 48))
    truth = (np.hypot(y - 24, x - 20 - z / 2) < 9) & (z < 12)
    return truth, 100 + 80 * truth + np.random.default_rng(0).normal(0, 4, truth.shape)


@pytest.mark.parametrize("lost", [0.0, np.nan, np.random.default_rng(1).normal(5, 2, (48, 48))])
def test_carrying_steps_over_missing_slices_and_still_stops_at_the_end(lost):
    truth, pixels = rod()
    pixels[5:7] = lost
    seed = {"kind": "box", "points": [[2, 13, 10], [2, 35, 32]]}
    found = core.segment_slice(core.Image(pixels), [seed], through="all") > 0
    assert (found & truth).sum() / (found | truth).sum() > 0.92
    assert found[5:7].any(axis=(1, 2)).all()
    assert not found[12:].any()


def test_a_window_decides_which_edge_is_meant():
    radius = np.hypot(*np.mgrid[-40:40, -40:40])
    pixels = np.select([radius < 12, radius < 30], [90, 40], -1000).astype(np.int16)
    image, click = core.Image(pixels), [{"kind": "click", "points": [[40, 40]]}]
    soft, lung = (core.segment(image, click, window=w).labels for w in ((40, 90), (-1000, 0)))
    assert np.array_equal(soft > 0, radius < 12)
    assert abs(np.count_nonzero(lung) / np.count_nonzero(radius < 30) - 1) < 0.02
    with pytest.raises(core.InputError, match="shows nothing"):
        core.segment(image, click, window=(500, 900))
    with pytest.raises(core.InputError, match="low value and a higher"):
        core.segment(image, click, window=(5, 5))


def test_an_outline_from_another_plane_is_crossed_but_not_taken():
    truth, pixels = rod()
    keep = truth * (np.arange(48) == 22)[:, None]
    seed = {"kind": "click", "points": [[2, 27, 21]]}
    found = core.segment_slice(core.Image(pixels), [seed], keep=keep)[2] > 0
    assert not found[22][keep[2, 22]].any()
    assert found[truth[2] & ~keep[2]].mean() > 0.95
