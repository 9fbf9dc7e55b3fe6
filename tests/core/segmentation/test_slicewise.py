import numpy as np
import pytest

import core
from core.contours.methods import METHODS
from core.measurement.comparison import dice
from tests.benchmarks.auto_cases import read_cases
from tests.benchmarks.bench_files import interpolation_scores
from tests.support.phantoms import ball, photographed

TRUTH = ball((30, 64, 70), (15, 30, 38), 22, (2, 1, 1))
IMAGE = core.Image(photographed(TRUTH, 0.05), (2, 1, 1))


@pytest.mark.parametrize("method", METHODS)
def test_an_outline_is_carried_to_where_the_object_ends(method):
    seeds = [{"kind": "box", "points": [[15, 5, 13], [15, 55, 63]]}]
    alone = core.segment_slice(IMAGE, seeds, method)
    assert np.flatnonzero(alone.any(axis=(1, 2))).tolist() == [15]
    assert dice(core.segment_slice(IMAGE, seeds, method, through="all"), TRUTH) > 0.96


def test_interpolation_keeps_the_drawn_slices_and_follows_the_image():
    drawn = TRUTH * (np.arange(30) % 5 == 0)[:, None, None]
    plain, refined = (core.interpolate(IMAGE, drawn, refine=refine) for refine in (False, True))
    np.testing.assert_array_equal(refined[::5], TRUTH[::5])
    assert dice(refined, TRUTH) > dice(plain, TRUTH) > 0.9


def test_refining_beats_interpolating_alone_on_the_hippocampus(shared_data):
    plain, refined = interpolation_scores(read_cases(shared_data / "labelled" / "hippocampus3d"))
    assert refined > plain


@pytest.mark.parametrize("axis", [None, 0])
def test_filling_leaves_the_pieces_of_a_finished_label_apart(axis):
    labels = np.zeros((30, 40, 60), np.uint8)
    labels[2:12, 20:32, 4:16] = labels[18:28, 20:32, 4:16] = labels[2:12, 20:32, 30:42] = 1
    labels[15, 38, 58] = 1
    labels[[4, 12, 13, 24], 3:12, 20:30] = 2
    result = core.interpolate(core.Image(labels), labels, axis=axis, refine=False)
    np.testing.assert_array_equal(result == 1, labels == 1)
    assert (result[4:25, 7, 25] == 2).all()
